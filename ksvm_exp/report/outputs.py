"""Write what is derived from a run's rows: its tables, figures and report."""

from collections.abc import Mapping
from pathlib import Path

from ksvm_exp.analysis.results import FURTHER_TABLES, MAIN_TABLES, Analysis
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.store.directory import REPORT, replace_outputs
from ksvm_exp.store.files import csv_bytes

LATEX = "complexity.tex"


def write_outputs(analysis: Analysis, figures: bool) -> None:
    """Write a run's outputs. All are made first, so that an interrupt leaves the old ones whole."""
    data = ReportData.of(analysis)
    files = table_files(data) | (report_files(data) if figures else {})
    replace_report(analysis.run.directory, files)


def remove_outputs(directory: Path) -> None:
    """Remove the outputs, for when they describe a command that is no longer the latest."""
    replace_report(directory, {})


def replace_report(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` in place of all earlier outputs. Other files in figures/ are the user's."""
    old = [LATEX, *(f"{name}.csv" for name in MAIN_TABLES + FURTHER_TABLES)]
    if (directory / "figures").is_dir():
        from ksvm_exp.report.figures import FIGURES  # Matplotlib is slow to import

        old += [f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")]
    replace_outputs(directory, files, old)


def table_files(data: ReportData) -> dict[str, bytes]:
    files = {
        f"{name}.csv": csv_bytes(table)
        for name, table in data.tables.items()
        if name in MAIN_TABLES or len(table)
    }
    return files | {LATEX: complexity_latex(data).encode()}


def report_files(data: ReportData) -> dict[str, bytes]:
    """Draw the figures and the page, and return each file by its name."""
    from ksvm_exp.report.figures import draw_figures  # Matplotlib is slow to import
    from ksvm_exp.report.page.study import study_page

    drawings = draw_figures(data)
    files = {name: content for drawing in drawings for name, content in drawing.files.items()}
    return files | {REPORT: study_page(data, drawings)}
