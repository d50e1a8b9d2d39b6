import re
from dataclasses import replace

import pandas as pd

from ksvm_exp.report.data import ReportData
from ksvm_exp.report.latex import complexity_latex, escape
from ksvm_exp.report.text.wording import STATUSES


def with_answers(analysis, names, epsilons, n_star):
    """A run's data, with one made-up answer for each of these learners and ε."""
    data = ReportData.of(analysis)
    cells = data.cells.iloc[[0] * len(names)].assign(learner=names, cell=names)
    answer = {"n_star": n_star, "n_low": n_star - 39, "n_high": n_star + 52, "status": "resolved"}
    table = pd.DataFrame(
        {"cell": name, "eps": eps, "delta": 0.1, **answer} for name in names for eps in epsilons
    )
    return replace(data, cells=cells, tables={"complexity": table})


def test_the_table_holds_every_answer(drawn_run, analysis):
    text = (drawn_run / "complexity.tex").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"\\delta = ([\d.]+)\$, with(.*?)\\end{center}", text, re.DOTALL))
    for row in analysis.tables["complexity"].itertuples():
        block = blocks[str(row.delta)]
        line = re.search(rf"^halfspace, d={row.d} & (.*) \\\\$", block, re.M)[1]
        shown = line.split(" & ")[[0.2, 0.1].index(row.eps)]
        if row.status == "resolved":
            assert shown == f"{row.n_star:.0f} [{row.n_low:.0f}, {row.n_high:.0f}]"
        else:
            mark = re.search(r"\\textsuperscript{.}", shown)[0]
            assert f"{mark}{escape(row.status)}:" in block


def test_five_values_of_eps_stand_across_one_table(analysis, compile_latex):
    names = ["halfspace, d=1000000", "margin"]
    text = complexity_latex(with_answers(analysis, names, [0.2, 0.14, 0.1, 0.07, 0.05], 2390.0))
    assert text.count(r"\begin{tabular}") == 1 and text.count("[2,351, 2,442]") == 10
    compile_latex(text)


def test_long_names_stay_on_the_page(analysis, compile_latex):
    names = [f"{'a long name, ' * 10}{number}" for number in range(40)]
    text = complexity_latex(with_answers(analysis, names, [0.1], 1022.0))
    assert text.count("1,022 [983, 1,074]") == 40
    compile_latex(text)


def test_every_status_has_a_footnote(every_status, compile_latex):
    text = complexity_latex(ReportData.of(every_status))
    assert all(f"{escape(status)}: {escape(words)}" in text for status, words in STATUSES.items())
    assert "unfinished run" in text and "C=inf" in text
    compile_latex(text)
