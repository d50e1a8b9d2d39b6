"""What one cell of text means: a missing value, a number in any locale, a date or a word."""

import re
import unicodedata
from decimal import Decimal

import numpy as np

# Missing values in any column. In a column of words, "none" or "-" may well be a category.
MISSING_MARKS = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat", r"\n"})
_MISSING_AMONG_NUMBERS = re.compile(
    r"[-–—.?_*]+|n\.?[ad]\.?|n/d|k\.a\.|none|nil|missing|unknown|#[\w/]+[!?]|[-+]?inf(inity)?"
)

_CURRENCY = "[$€£¥₹]|USD|EUR|GBP|CHF"
_CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
_UNIT = re.compile(rf"^([-+(]?) ?(?:{_CURRENCY}) ?| ?(?:{_CURRENCY}|%)(\)?)$")
_WITH_UNIT = re.compile(r"([-+−]?[\d.,]+) ?((?:[^\W\d_]|[°/²³]){1,10}\.?)")
# Typographic minus signs, and the full-width forms of East Asian keyboards.
_PLAIN_SIGNS = {ord("−"): "-", ord("–"): "-"} | {0xFEE0 + k: chr(k) for k in range(0x21, 0x7F)}
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_SPELLINGS = {
    "point": re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:,\d\d)*(?:,\d{{3}})+|(?:[ '’]\d{{3}})+))"
        rf"(?:\.\d*)?|\.\d+){_EXPONENT}"
    ),
    "comma": re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[. '’]\d{{3}})+)(?:,\d*)?|,\d+){_EXPONENT}"
    ),
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})(?:,?[t ]{_TIME})?|{_TIME}",
    re.IGNORECASE,
)


def tidy(cell: str) -> str:
    """Strip stray spaces and quotes, and normalise accents to one spelling."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", cell))
    cell = " ".join(cell.split())
    if cell.startswith('="') and cell.endswith('"'):  # how a spreadsheet is told to keep text
        cell = cell[1:]
    if len(cell) >= 2 and cell[0] + cell[-1] in ('""', "''", "“”", "‘’"):
        cell = cell[1:-1].strip()
    return cell


def spell(value: object) -> str:
    """A typed cell as text. The number 1.125 becomes 1.1250, which nobody reads as thousands."""
    if isinstance(value, bytes):
        return value.decode("utf-8", errors="replace")
    if not isinstance(value, float | np.floating | Decimal):
        return str(value)
    number = float(value)
    text = str(int(number) if number.is_integer() else number)
    return text + "0" if text[-4:-3] == "." and _SPELLINGS["comma"].fullmatch(text) else text


def split_unit(cell: str) -> tuple[str, str]:
    """70 kg as its number and its unit; any other cell as itself and no unit."""
    match = _WITH_UNIT.fullmatch(cell)
    return (match[1], match[2]) if match and looks_numeric(match[1]) else (cell, "")


def is_missing(cell: str) -> bool:
    """Whether the cell is a missing value in a column of numbers."""
    folded = cell.casefold()
    return folded in MISSING_MARKS or bool(_MISSING_AMONG_NUMBERS.fullmatch(folded))


def to_number(cell: str, decimal: str) -> float | None:
    """The cell's value if `decimal` (point or comma) marks decimals; None if it is no number."""
    text = cell if cell.isascii() else cell.translate(_PLAIN_SIGNS)
    text = _UNIT.sub(r"\1\2", text.removeprefix("'"))
    if text.startswith("(") and text.endswith(")"):  # accountants' negatives
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not _SPELLINGS[decimal].fullmatch(text):
        return None
    text = re.sub("[, '’]" if decimal == "point" else "[. '’]", "", text).replace(",", ".")
    return float(text) / 100 if cell.endswith("%") else float(text)


def looks_numeric(cell: str) -> bool:
    return any(to_number(cell, decimal) is not None for decimal in _SPELLINGS)


def looks_like_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_censored(cell: str) -> bool:
    """Whether the cell gives only a limit, as a laboratory's <1.37 does."""
    limit = cell.lstrip("<>≤≥= ")
    return cell.startswith(("<", ">", "≤", "≥")) and looks_numeric(split_unit(limit)[0])


def currency_of(cell: str) -> str:
    """The sign of the cell's currency, or nothing."""
    match = re.search(_CURRENCY, cell)
    return _CURRENCY_SIGNS.get(match[0], match[0]) if match else ""
