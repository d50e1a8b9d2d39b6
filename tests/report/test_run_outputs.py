import errno
import os

import pytest

from ksvm_exp.errors import RunError
from ksvm_exp.report import figures, outputs
from ksvm_exp.report.page import study
from ksvm_exp.report.style import Drawing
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


def test_a_redraw_removes_the_figures_that_it_does_not_make(copied_run, monkeypatch):
    drawing = Drawing("tail", "", "", b"new", b"new")
    monkeypatch.setattr(figures, "draw_figures", lambda data: [drawing])
    outputs.write_outputs(analyse_run(read_run(copied_run), eps=0.15), figures=True)
    assert names_in(copied_run / "figures") == {"tail.png", "tail.pdf"}
    assert '<option value="0.15"' in (copied_run / "report.html").read_text(encoding="utf-8")


def test_removing_outputs_leaves_only_what_is_stored(copied_run):
    outputs.remove_outputs(copied_run)
    left = {name for name in names_in(copied_run) if not name.startswith(".")}
    assert left == {"config.yaml", "manifest.json", "trials", "scouts"}


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("step", ["draw_figures", "study_page"])
def test_an_interrupt_while_redrawing_leaves_all_that_was_there(
    step, copied_run, monkeypatch, no_figures
):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = contents(copied_run)
    monkeypatch.setattr({"draw_figures": figures, "study_page": study}[step], step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        outputs.write_outputs(analyse_run(read_run(copied_run), eps=0.15), figures=True)
    assert contents(copied_run) == before


def test_a_full_disk_gives_one_line_and_leaves_no_old_report(copied_run, monkeypatch, no_figures):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match=r"\.csv: No space left"):
        outputs.write_outputs(analyse_run(read_run(copied_run)), figures=True)
    assert not {"report.html", "figures"} & names_in(copied_run)
