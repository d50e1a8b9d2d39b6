"""A comparison's directory: the tables, figures and report of several runs together."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ksvm_exp.analysis.results import Analysis
from ksvm_exp.errors import InputError
from ksvm_exp.report.content import Content
from ksvm_exp.report.outputs import REPORT, remove_outputs, write_figures, write_tables
from ksvm_exp.report.page.study import comparison_page
from ksvm_exp.store.files import write_atomically
from ksvm_exp.store.manifest import is_run
from ksvm_exp.version import FORMAT_VERSION

MARKER = "comparison.json"
_LEFTOVERS = (f".{MARKER}.*.tmp", ".DS_Store", ".gitkeep")


def run_names(directories: Sequence[Path]) -> list[str]:
    """Each directory's name, with as many of its parents as it takes to tell it from the rest."""
    paths = [directory.resolve().parts for directory in directories]
    names = []
    for path in paths:
        depths = range(1, len(path) + 1)
        unique = (n for n in depths if sum(other[-n:] == path[-n:] for other in paths) == 1)
        names.append(Path(*path[-next(unique, len(path)) :]).as_posix())
    return names


def default_directory(directories: Sequence[Path]) -> Path:
    text = json.dumps([str(directory.resolve()) for directory in directories])
    return Path("runs", f"compare-{hashlib.sha256(text.encode()).hexdigest()[:8]}")


def check_directory(out: Path) -> None:
    """Refuse a place that holds anything but an earlier comparison."""
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"out={out} is a file. Choose a new or empty directory.")
    empty = all(any(map(path.match, _LEFTOVERS)) for path in out.iterdir())
    if not empty and (is_run(out) or not _is_comparison(out)):
        raise InputError(
            f"out={out} is not empty, and is not a comparison that this version can replace. "
            "Choose a new or empty directory."
        )


def _is_comparison(out: Path) -> bool:
    try:
        marker = json.loads((out / MARKER).read_text(encoding="utf-8"))
        return bool(marker["compared_runs"]) and marker["format_version"] <= FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        return False


def write_comparison(analyses: Mapping[str, Analysis], out: Path) -> None:
    check_directory(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"out: cannot create {out}: {error.strerror}.") from None
    # The marker goes first, so that the same command may finish an interrupted comparison.
    runs = {name: str(analysis.run.directory) for name, analysis in analyses.items()}
    marker = json.dumps({"format_version": FORMAT_VERSION, "compared_runs": runs}, indent=1)
    write_atomically(out / MARKER, f"{marker}\n".encode())
    remove_outputs(out)
    content = Content.of_several(analyses)
    write_tables(content, out)
    page = comparison_page(analyses, content, write_figures(content, out))
    write_atomically(out / REPORT, page)
