"""Fill in a finding's template. The terminal, the page and the captions share the result.

A template is a function of the finding and the run's `Names`, or a string for `str.format`:

- Its fields are the finding's values, `cells`, and `cell` for the first of them.
- Besides Python's own formats it has those of `_Formatter`, as in "{row:N} {cells:named}".
- A clause in <angle brackets> is left out if one of its fields is None, zero or empty.
"""

import re
import string
from collections.abc import Callable
from typing import Any

from ksvm_exp.analysis.finding import Finding
from ksvm_exp.report.text import findings, laws, warnings, wording
from ksvm_exp.report.text.names import Names

TEMPLATES = findings.TEMPLATES | laws.TEMPLATES | warnings.TEMPLATES


class _Formatter(string.Formatter):
    def __init__(self, names: Names) -> None:
        self._formats: dict[str, Callable[[Any], str]] = {
            "named": names.cells,  # "(ball, d=2; ball, d=4)"
            "at_d": names.at_d,  # "ball, knn at d=2"
            "N": wording.answer_text,  # "35 [31, 40]"
            "setting": lambda row: wording.held_text(row, ("eps", "delta")),  # "ε=0.1, δ=0.2"
            "range": wording.extent,  # "512 to 1,024"
            "list": wording.listed,  # "a, b and c"
            "law": wording.EXACT_LAWS.__getitem__,
            "prediction": wording.PREDICTIONS.__getitem__,
        }

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("count "):  # "{rows:count row}" gives "1 row" or "2 rows"
            return wording.counted(value, format_spec.removeprefix("count "))
        return self._formats.get(format_spec, lambda _: format(value, format_spec))(value)


def sentence(finding: Finding, names: Names) -> str:
    template = TEMPLATES[finding.kind]
    if callable(template):
        return template(finding, names)
    formatter = _Formatter(names)
    values = finding.values | {"cells": finding.cells, "cell": next(iter(finding.cells), None)}

    def optional(clause: re.Match[str]) -> str:
        fields = (field for _, field, _, _ in formatter.parse(clause[1]) if field)
        return clause[1] if all(values[field] for field in fields) else ""

    return formatter.format(re.sub("<(.*?)>", optional, template), **values)
