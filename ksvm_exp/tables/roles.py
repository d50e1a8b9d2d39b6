"""Which column is which: the label, the groups, and those that the options name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.tables.cells import tidy
from ksvm_exp.tables.options import Column, TableOptions


@dataclass(frozen=True)
class Roles:
    names: list[str]  # one for each column, tidy and distinct
    label: str
    groups: str | None
    ignore: set[str]
    keep: set[str]
    categorical: set[str]
    side: dict[str, str]  # columns that stand beside the table, such as its index: what each is
    unnamed: set[str]


def find_roles(columns: Sequence[object], side: list[str], options: TableOptions) -> Roles:
    """`side` describes the last columns, which stand beside the table and have no position."""
    names = _distinct_names(columns)
    width = len(names) - len(side)

    def find(option: str) -> str | None:
        column = getattr(options, option)
        return None if column is None else _find(column, names, width, option)

    def find_all(option: str) -> set[str]:
        wanted = getattr(options, option)
        if (one_name := ",".join(map(str, wanted))) in names:  # a name with a comma in it
            return {one_name}
        return {_find(column, names, width, option) for column in wanted}

    roles = Roles(
        names=names,
        label=find("label") or names[width - 1],
        groups=find("groups"),
        ignore=find_all("ignore"),
        keep=find_all("keep"),
        categorical=find_all("categorical"),
        side=dict(zip(names[width:], side, strict=True)),
        unnamed={
            name for name, column in zip(names, columns, strict=True) if not str(column).strip()
        },
    )
    if roles.groups == roles.label:
        raise InputError(f"{roles.label} cannot be both the label and the groups. Check label=.")
    if roles.label in roles.ignore:
        raise InputError(
            f"{roles.label} is the label, so it cannot be ignored. Name another: label=."
        )
    if options.group_pattern is not None and roles.groups is None:
        raise InputError("group_pattern picks a part of a column. Name that column with groups=.")
    return roles


def _distinct_names(columns: Sequence[object]) -> list[str]:
    names: dict[str, None] = {}
    for place, column in enumerate(columns, start=1):
        name = tidy(str(column)) or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def _find(column: Column, names: list[str], width: int, option: str) -> str:
    """By name, then by name in any capitals, then by position among the first `width`."""
    wanted = tidy(str(column))
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if len(alike) == 1:
        return alike[0]
    if wanted in ("first", "last"):
        return names[0 if wanted == "first" else width - 1]
    if re.fullmatch(r"-?\d+", wanted):
        position = int(wanted)
        if not 1 <= abs(position) <= width:
            raise InputError(f"{option}={wanted}: columns are counted from 1 to {width}.")
        return names[position - 1 if position > 0 else width + position]
    raise InputError(f"{option}={wanted}: there is no such column. {suggest(wanted, names)[:400]}")
