import errno
import html
import os
import re
import shlex

import pandas as pd
import pytest

from ksvm_exp.errors import RunError
from ksvm_exp.report import figures, outputs
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures.canvas import Drawing
from ksvm_exp.report.page.study import run_page
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.workflow import analyse_run


def names_in(directory):
    return {path.name for path in directory.iterdir()}


def test_tables_only_leaves_no_stale_figure_and_keeps_the_users_files(copied_run):
    (copied_run / "figures" / "n_vs_mine.png").write_bytes(b"mine")
    outputs.write_outputs(analyse_run(read_run(copied_run)), figures=False)
    assert names_in(copied_run / "figures") == {"n_vs_mine.png"}
    assert "report.html" not in names_in(copied_run)
    assert {"complexity.csv", "complexity.tex"} <= names_in(copied_run)


def test_a_redraw_removes_the_figures_that_it_does_not_make(copied_run):
    before = names_in(copied_run / "figures")
    (copied_run / "figures" / "ratios.pdf").write_bytes(b"stale")
    outputs.write_outputs(analyse_run(read_run(copied_run), eps=0.15), figures=True)
    assert names_in(copied_run / "figures") == before
    assert '<option value="0.15"' in (copied_run / "report.html").read_text(encoding="utf-8")


def test_removing_outputs_leaves_only_what_is_stored(copied_run):
    outputs.remove_outputs(copied_run)
    left = {name for name in names_in(copied_run) if not name.startswith(".")}
    assert left == {"config.yaml", "manifest.json", "trials"}


def test_a_full_disk_gives_one_line_and_leaves_the_old_figure(copied_run, analysis, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in (copied_run / "figures").iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(figures, "draw_figures", lambda _: [Drawing("tail", "", "", b"new", b"")])
    with pytest.raises(RunError, match=r"\.png: No space left"):
        outputs.write_figures(Content.of(analysis), copied_run)
    assert {path: path.read_bytes() for path in (copied_run / "figures").iterdir()} == before


def test_the_pages_commands_repeat_its_numbers(drawn_run, command, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "write_figures", lambda content, directory: [])
    analysis = analyse_run(read_run(drawn_run), eps=0.15)
    page = run_page(analysis, Content.of(analysis), []).decode()
    (tmp_path / "config.yaml").write_text(analysis.config_yaml, encoding="utf-8")
    lines = html.unescape(re.search(r'<pre class="commands">(.*?)</pre>', page, re.DOTALL)[1])
    for line in lines.splitlines():
        assert command("", *shlex.split(line)[3:])[0] == 0
    repeated = pd.read_csv(tmp_path / "runs" / "repeat" / "complexity.csv")
    pd.testing.assert_frame_equal(repeated, analysis.tables["complexity"], check_dtype=False)


def test_the_latex_table_holds_every_answer(drawn_run, analysis):
    text = (drawn_run / "complexity.tex").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"\\delta = ([\d.]+)\$, with(.*?)\\end{center}", text, re.DOTALL))
    for row in analysis.tables["complexity"].itertuples():
        line = re.search(rf"^halfspace, d={row.d} & (.*) \\\\$", blocks[str(row.delta)], re.M)[1]
        shown = line.split(" & ")[[0.2, 0.1].index(row.eps)]
        if row.status == "resolved":
            assert shown == f"{row.n_star:.0f} [{row.n_low:.0f}, {row.n_high:.0f}]"
        else:
            assert row.status.replace("_", r"\_") in shown
