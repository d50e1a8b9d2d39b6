"""ARFF, as Weka reads it.

SciPy's reader takes no sparse rows, strings, accents or comments after a row.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ksvm_exp.errors import InputError
from ksvm_exp.tables.io.contents import MAX_COLUMNS, Contents, check_shape
from ksvm_exp.tables.options import Side

_TOKEN = re.compile(
    r"""
      [^\x00-\x20,{}%'"]+            # a word; spaces and commas both end one
    | '(?:[^'\\]|\\.)*+'?            # a quote ends with the line at the latest
    | "(?:[^"\\]|\\.)*+"?
    | [{}]
    | %.*                            # a comment
    | (?<![^,])(?=[ \t]*+(?:,|$))    # an empty cell
    """,
    re.VERBOSE,
)
_MOST_TOKENS = 4 * MAX_COLUMNS  # no valid row has so many, so the rest need not be split
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, nominal or string
    codes: dict[str, int]  # a row of the file is stored as numbers, so each text has one

    def number_of(self, token: str) -> float:
        if token in ("?", ""):
            return np.nan
        value = _unquoted(token)
        if self.kind == "string":
            return self.codes.setdefault(value, len(self.codes))
        try:
            return float(value) if self.kind == "numeric" else self.codes[value]
        except (ValueError, KeyError):
            allowed = "a number" if self.kind == "numeric" else "among its declared values"
            raise InputError(f"{self.name} is {value[:40]!r}, which is not {allowed}") from None

    def column(self, numbers: NDArray[np.float64]) -> Any:
        if self.kind == "numeric":
            return numbers
        codes = np.nan_to_num(numbers, nan=-1).astype(int)
        categories = pd.Categorical.from_codes(codes, list(self.codes))
        return categories if self.kind == "nominal" else categories.astype(object)


def is_arff(text: str) -> bool:
    return bool(re.match(r"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@relation", text))


def read_arff(text: str) -> Contents:
    lines = _lines(text)
    attributes = _read_header(iter(lines))
    rows = lines[len(attributes) + 2 :]
    check_shape(len(rows), len(attributes))
    numbers = np.zeros((len(rows), len(attributes)))
    weights = np.ones(len(rows))
    for row, (number, line) in enumerate(rows):
        try:
            cells, weights[row] = _cells(_tokens(line, _MOST_TOKENS), len(attributes))
            numbers[row, list(cells)] = [attributes[k].number_of(cell) for k, cell in cells.items()]
        except InputError as error:
            raise _not_arff(number, str(error)) from None

    columns = [attribute.column(numbers[:, k]) for k, attribute in enumerate(attributes)]
    names = [attribute.name for attribute in attributes]
    side = []
    if np.any(weights != 1):
        columns.append(weights)
        names.append("row_weight")
        side.append(Side.ROW_WEIGHTS)
    index = pd.Index([number for number, _ in rows], name="line")
    frame = pd.DataFrame(dict(enumerate(columns)), index=index).set_axis(names, axis=1)
    return Contents(frame, ["ARFF"], side=side)


def _lines(text: str) -> list[tuple[int, str]]:
    """The lines that hold more than a comment, with their numbers."""
    numbered = enumerate(re.split(r"\r\n?|\n", text), start=1)
    return [(number, line) for number, line in numbered if line.lstrip(", \t")[:1] not in ("", "%")]


def _tokens(line: str, most: int | None = None) -> list[str]:
    return [match[0] for match in islice(_TOKEN.finditer(line), most) if match[0][:1] != "%"]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    inner = token[1:].removesuffix(token[0])
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), inner)


def _read_header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    number, _ = next(lines)  # @relation
    attributes: list[_Attribute] = []
    for number, line in lines:
        tokens = [token for token in _tokens(line) if token] or [""]
        if tokens[0].lower() == "@data" and attributes:
            return attributes
        if tokens[0].lower() != "@attribute" or len(tokens) < 3:
            raise _not_arff(number, "@attribute with a name and a type is expected, or @data")
        name, kind = _unquoted(tokens[1]), tokens[2].lower()
        if kind in ("numeric", "real", "integer"):
            attributes.append(_Attribute(name, "numeric", {}))
        elif kind in ("string", "date"):
            attributes.append(_Attribute(name, "string", {"": 0}))  # 0 where a sparse row omits it
        elif kind == "{" and "}" in tokens[4:]:
            values = dict.fromkeys(map(_unquoted, tokens[3 : tokens.index("}")]))
            attributes.append(_Attribute(name, "nominal", {v: k for k, v in enumerate(values)}))
        elif kind == "relational":
            raise InputError(f"{name} (line {number}) is relational. Give each case one flat row.")
        else:
            raise _not_arff(
                number,
                f"the type of {name} must be numeric, string, date or a list such as {{a,b}}, and "
                "a name with spaces needs quotes",
            )
    raise _not_arff(number, "the file ends before @data")


def _cells(tokens: list[str], width: int) -> tuple[dict[int, str], float]:
    """A row's cells by position, and its weight. A sparse row omits its zeros."""
    filled = [token for token in tokens if token]
    weight = 1.0
    if len(filled) > 3 and filled[-3] == "{" and filled[-1] == "}":
        try:
            weight = float(filled[-2])
        except ValueError:
            raise InputError(f"the weight {filled[-2][:40]!r} is no number") from None
        filled = filled[:-3]
    if filled[:1] == ["{"]:
        places, cells = filled[1:-1:2], filled[2:-1:2]
        is_valid = all(place.isdecimal() and int(place) < width for place in places)
        if filled[-1] != "}" or len(places) != len(cells) or not is_valid:
            raise InputError(f"a sparse row holds positions below {width}, each with a value")
        return dict(zip(map(int, places), cells, strict=True)), weight
    # Weka passes over extra commas, but other programs write nothing for a missing value.
    cells = filled if len(filled) == width or len(tokens) != width else tokens
    if len(cells) != width:
        raise InputError(
            f"the row has {len(cells)} values for {width} attributes. A missing value is "
            "written ?, and a value with spaces, commas or % needs quotes"
        )
    return dict(enumerate(cells)), weight


def _not_arff(number: int, problem: str) -> InputError:
    return InputError(f"This is not valid ARFF. On line {number}, {problem}.")
