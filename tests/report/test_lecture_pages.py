"""The code on the two pages runs, and prints what its comments say."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

from ksvm_exp.lecture import PICTURES

DOCS = Path(__file__).resolve().parents[2] / "docs"


def blocks(page):
    """Each fenced block as (the file it is to be saved as, language, code)."""
    text = (DOCS / page).read_text(encoding="utf-8")
    pattern = r"(?:Save this as\s`([^`]+)`:\n\n)?```(\w+)\n(.*?)```"
    return re.findall(pattern, text, re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize("page", ["kernels.md", "lecture.md"])
def test_python_prints_what_the_page_says(page, capsys):
    pyplot.switch_backend("agg")
    code = "".join(code for _, language, code in blocks(page) if language == "python")
    exec(code, {"__name__": "page"})
    pyplot.close("all")
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised


@pytest.mark.slow
def test_the_commands_of_the_reference_run(capsys):
    from ksvm_exp.cli import main

    for name, language, code in blocks("kernels.md"):
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(code, encoding="utf-8")
        elif language == "sh":
            for line in code.splitlines():
                words = shlex.split(line, comments=True)[3:]
                one_process = [] if words[0] == "mercer" else ["n_jobs=1"]
                assert main(words + one_process) == int("# exits with 1" in line), line
        elif language == "text":
            assert code in capsys.readouterr().out
    curves = [path.read_text(encoding="utf-8") for path in Path("runs").glob("*/curve.csv")]
    assert any("kernel.mix.left.sigma" in curve for curve in curves)
    assert any("square_first" in curve and "monomials" in curve for curve in curves)


def test_the_lecture_page_shows_every_picture():
    shown = re.findall(r"!\[.*\]\((.*)\)", (DOCS / "lecture.md").read_text(encoding="utf-8"))
    assert shown == [f"images/lecture-{name}.png" for name in PICTURES]
    assert all((DOCS / path).is_file() for path in shown)
