"""A comparison's directory: the tables, figures and report of several runs together."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ksvm_exp.analysis.results import Analysis
from ksvm_exp.report.content import Content
from ksvm_exp.report.outputs import OUTPUTS, report_files, table_files
from ksvm_exp.store.directory import COMPARISON, claim_directory, replace_outputs
from ksvm_exp.version import FORMAT_VERSION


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


def write_comparison(analyses: Mapping[str, Analysis], content: Content, out: Path) -> None:
    runs = {name: str(analysis.run.directory) for name, analysis in analyses.items()}
    marker = json.dumps({"format_version": FORMAT_VERSION, "compared_runs": runs}, indent=1)
    # The marker goes first, so that the same command may finish an interrupted comparison.
    files = {COMPARISON.marker: f"{marker}\n".encode()}
    files |= table_files(content) | report_files(content, analyses)
    with claim_directory(out, COMPARISON):
        replace_outputs(out, files, old=OUTPUTS)
