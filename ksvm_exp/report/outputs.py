"""Write what is derived from a run's rows: its tables, figures and report."""

from collections.abc import Mapping
from pathlib import Path

from ksvm_exp.analysis.results import FURTHER_TABLES, MAIN_TABLES, Analysis
from ksvm_exp.report.content import PARAMETER_FIGURES, Content
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.store.directory import REPORT, replace_outputs
from ksvm_exp.store.files import csv_bytes

LATEX = "complexity.tex"
# Every name that a figure can have. Any other file in figures/ is the user's.
FIGURES = (
    "learning_curves",
    "tail",
    "n_vs_eps",
    "n_vs_d",
    "n_vs_delta",
    "n_vs_features",
    "n_vs_margin",
    "ratios",
    "published",
    "search",
    "search_2",
    "search_3",
    "search_4",
    "bracket_vs_d",
    "bracket_vs_eps",
    "bracket_vs_delta",
    *PARAMETER_FIGURES,
)
OUTPUTS = [LATEX]
OUTPUTS += [f"{name}.csv" for name in MAIN_TABLES + FURTHER_TABLES]
OUTPUTS += [f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")]


def write_outputs(analysis: Analysis, figures: bool) -> None:
    """Everything is made before anything is written, so an interrupt leaves all of the old."""
    content = Content.of(analysis)
    files = table_files(content)
    if figures:
        files |= report_files(content, {"": analysis})
    replace_outputs(analysis.run.directory, files, old=OUTPUTS)


def remove_outputs(directory: Path) -> None:
    """For when they describe a command that is no longer the latest."""
    replace_outputs(directory, {}, old=OUTPUTS)


def table_files(content: Content) -> dict[str, bytes]:
    files = {
        f"{name}.csv": csv_bytes(table)
        for name, table in content.tables.items()
        if name in MAIN_TABLES or len(table)
    }
    files[LATEX] = complexity_latex(content).encode()
    return files


def report_files(content: Content, analyses: Mapping[str, Analysis]) -> dict[str, bytes]:
    """The figures and the page. `analyses` has each run by its name; a lone run has none."""
    from ksvm_exp.report.figures import draw_figures  # matplotlib is slow to import
    from ksvm_exp.report.page.study import study_page

    drawings = draw_figures(content)
    files = {REPORT: study_page(analyses, content, drawings)}
    for drawing in drawings:
        files[f"figures/{drawing.name}.png"] = drawing.png
        files[f"figures/{drawing.name}.pdf"] = drawing.pdf
    return files
