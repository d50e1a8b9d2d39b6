import shutil
import subprocess
from types import SimpleNamespace

import pandas as pd
import pytest

from ksvm_exp.report.latex import complexity_latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_long_names_stay_on_the_page(tmp_path):
    names = [f"{'a long name, ' * 10}{number}" for number in range(40)]
    answer = {"n_star": 1022.0, "n_low": 983.0, "n_high": 1074.0, "status": "resolved"}
    table = pd.DataFrame({"learner": names, "eps": 0.1, "delta": 0.1, **answer})
    content = SimpleNamespace(tables={"complexity": table}, telling_keys=["learner"], finished=True)
    text = complexity_latex(content)
    assert text.count("1,022 [983, 1,074]") == 40
    paper = rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "-interaction=nonstopmode", "paper"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert result.returncode == 0 and b"Overfull" not in result.stdout, result.stdout
