"""What a study or a comparison prints when it is done: a short table, and the main findings."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping

import pandas as pd

from ksvm_exp.analysis.results import Analysis
from ksvm_exp.analysis.wording import counted
from ksvm_exp.report.content import Content
from ksvm_exp.report.summary import summary_table

_WIDTH = 100
_LINES = 25  # of a summary, apart from its warnings
_FEWEST_FINDING_LINES = 12


def say(text: str = "", bullet: str = "") -> None:
    print("\n".join(_wrapped(text, bullet)), flush=True)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "warning: ")


def show_results(analysis: Analysis) -> None:
    _show_summary(Content.of(analysis))
    warn(analysis.warnings)


def show_comparison(analyses: Mapping[str, Analysis], content: Content) -> None:
    _show_summary(content)
    for name, analysis in analyses.items():
        warn(f"{name}: {warning}" for warning in analysis.warnings)


def _show_summary(content: Content) -> None:
    heading, table = summary_table(content)
    stated = _wrapped(content.setup, max_lines=2)
    print("", *stated, sep="\n")
    say(f"{heading}:")
    print_table(table)
    say()
    room = max(_LINES - len(stated) - len(table) - 5, _FEWEST_FINDING_LINES)
    for place, finding in enumerate(content.findings):
        room -= len(_wrapped(finding, "- "))
        if room < 0 < place:
            rest = counted(len(content.findings) - place, "more finding")
            say(f"The report, and `findings` in Python, have {rest}.", "- ")
            break
        say(finding, "- ")


def _wrapped(text: str, bullet: str = "", max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=max_lines,
    )


def print_table(table: pd.DataFrame) -> None:
    """A column's head may have several lines."""
    heads = itertools.zip_longest([], *(str(name).splitlines() for name in table), fillvalue="")
    rows = [*heads, *table.itertuples()]
    widths = [max(len(str(entry)) for entry in column) for column in zip(*rows, strict=True)]
    for name, *values in rows:
        entries = (
            f"{value!s:>{width + 3}}" for value, width in zip(values, widths[1:], strict=True)
        )
        print(f"  {name!s:<{widths[0]}}{''.join(entries)}".rstrip())
