"""Write what is derived from a run's rows: its tables, figures and report."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ksvm_exp.analysis.results import FURTHER_TABLES, MAIN_TABLES, Analysis
from ksvm_exp.report.content import PARAMETER_FIGURES, Content
from ksvm_exp.report.latex import complexity_latex
from ksvm_exp.store.files import write_atomically, write_csv

if TYPE_CHECKING:
    from ksvm_exp.report.figures.canvas import Drawing

REPORT, LATEX = "report.html", "complexity.tex"
_DERIVED = (*(f"{name}.csv" for name in (*MAIN_TABLES, *FURTHER_TABLES)), LATEX, REPORT)
# Every name that a figure can have. Any other file in figures/ is the user's.
FIGURES = (
    *("learning_curves", "tail", "n_vs_eps", "n_vs_d", "n_vs_delta"),
    *("n_vs_features", "n_vs_margin", "ratios", "published"),
    *PARAMETER_FIGURES,
)


def write_outputs(analysis: Analysis, figures: bool) -> None:
    directory, content = analysis.run.directory, Content.of(analysis)
    write_tables(content, directory)
    if figures:
        from ksvm_exp.report.page.study import run_page

        page = run_page(analysis, content, write_figures(content, directory))
        write_atomically(directory / REPORT, page)
    else:
        _remove_figures(directory)
        (directory / REPORT).unlink(missing_ok=True)


def write_tables(content: Content, directory: Path) -> None:
    for name, table in content.tables.items():
        if name in MAIN_TABLES or len(table):
            write_csv(directory / f"{name}.csv", table)
        else:
            (directory / f"{name}.csv").unlink(missing_ok=True)
    write_atomically(directory / LATEX, complexity_latex(content).encode())


def write_figures(content: Content, directory: Path) -> "list[Drawing]":
    from ksvm_exp.report.figures import draw_figures  # matplotlib is slow to import

    drawings = draw_figures(content)
    for drawing in drawings:
        write_atomically(directory / "figures" / f"{drawing.name}.png", drawing.png)
        write_atomically(directory / "figures" / f"{drawing.name}.pdf", drawing.pdf)
    _remove_figures(directory, keep=[drawing.name for drawing in drawings])
    return drawings


def remove_outputs(directory: Path) -> None:
    """For when they describe a command that is no longer the latest."""
    for name in _DERIVED:
        (directory / name).unlink(missing_ok=True)
    _remove_figures(directory)


def _remove_figures(directory: Path, keep: Collection[str] = ()) -> None:
    folder = directory / "figures"
    if not folder.is_dir():
        return
    for name in set(FIGURES) - set(keep):
        for kind in ("png", "pdf"):
            (folder / f"{name}.{kind}").unlink(missing_ok=True)
    with suppress(OSError):  # it stays unless it is empty
        folder.rmdir()
