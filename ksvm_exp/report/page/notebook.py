"""The short view of a run that a notebook shows."""

from ksvm_exp.analysis.results import Analysis
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures import available
from ksvm_exp.report.page.render import render
from ksvm_exp.report.summary import summary_table

_MOST_FINDINGS = 4


def short_view(analysis: Analysis) -> str:
    content = Content.of(analysis)
    heading, table = summary_table(content)
    page = render(
        "notebook.html",
        question=analysis.config["question"],
        findings=analysis.findings[:_MOST_FINDINGS],
        heading=heading,
        table=table,
        setup=content.setup,
        warnings=analysis.warnings,
        figures=available(content),
        directory=analysis.run.directory,
    )
    return page.decode()
