"""A reader who has only a page saves what it offers, types its commands, and gets its numbers."""

import base64
import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("no_figures")


def follow(page, command):
    text = Path(page).read_text(encoding="utf-8")
    section = text[text.index('<h2 id="repeat">') :]
    for name, data in re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', section):
        assert not Path(name).exists()
        Path(name).write_bytes(base64.b64decode(html.unescape(data)))
    blocks = re.findall(r'<pre class="commands">(.*?)</pre>', section, re.DOTALL)
    blocks = blocks or re.findall(r"<pre>(python -m .*?)</pre>", section, re.DOTALL)
    lines = html.unescape("\n".join(blocks)).splitlines()
    assert lines
    for line in lines:
        status, printed = command("", *shlex.split(line)[3:])
        assert status == 0, printed


def table(directory, name="complexity"):
    return pd.read_csv(Path(directory, f"{name}.csv"))


def test_of_a_run_read_at_another_eps(copied_run, command):
    assert command("figures eps=0.15", copied_run)[0] == 0
    follow(copied_run / "report.html", command)
    assert set(table(copied_run)["eps"]) == {0.15}
    pd.testing.assert_frame_equal(table("runs/repeat"), table(copied_run))


def test_of_a_comparison(drawn_run, study, command):
    # A further grid has its own ε, which the repeat must not spread over the other cells.
    other = study("kernel=linear d=2 eps=0.2 delta=0.3 trials=12 also=[{d:3,eps:0.3}]").directory
    assert command("compare out=both", drawn_run, other)[0] == 0
    follow("both/report.html", command)
    repeated = pd.concat([table("runs/repeat-1"), table("runs/repeat-2")], ignore_index=True)
    columns = ["cell", "eps", "delta", "n_star", "n_low", "n_high", "status"]
    pd.testing.assert_frame_equal(repeated[columns], table("both")[columns], check_dtype=False)


def test_of_a_plan(command):
    x = np.random.default_rng(0).normal(size=(100, 2))
    pd.DataFrame(x).assign(y=x.sum(axis=1) > 0).to_csv("my data.csv", index=False)
    words = "label=y target=0.2 learner=logistic trials=10 n_jobs=1 out=planned"
    assert command("plan", "my data.csv", *words.split())[0] == 0
    first = Path("planned").rename("first")
    follow(first / "report.html", command)
    (again,) = (path.parent for path in Path().rglob("plan.json") if path.parent != first)
    pd.testing.assert_frame_equal(table(again, "curve"), table(first, "curve"))
