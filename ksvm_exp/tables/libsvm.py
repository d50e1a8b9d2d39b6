"""LIBSVM's sparse text: a label, perhaps a query's id, and index:value pairs."""

import io
import re

import pandas as pd
from sklearn.datasets import load_svmlight_file

from ksvm_exp.tables.contents import Contents
from ksvm_exp.tables.limits import check_shape

_LINE_START = re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?(\s+(qid|\d+):[-+\w.]+)*\s*(#.*)?")
_QUERY = re.compile(r"\s*\S+\s+qid:([^\s#]+)")


def is_libsvm(start: str) -> bool:
    heads = [" ".join(line.split()[:3]) for line in list(_rows(start).values())[:3]]
    return any(":" in head for head in heads) and all(map(_LINE_START.fullmatch, heads))


def read_libsvm(text: str) -> Contents:
    rows = _rows(text)
    X, y = load_svmlight_file(io.BytesIO("\n".join(rows.values()).encode()), zero_based=True)
    check_shape(*X.shape)
    first = 0 if X[:, 0].nnz else 1  # most files count from 1
    names = [f"feature_{index}" for index in range(first, X.shape[1])]
    frame = pd.DataFrame(X[:, first:].toarray(), pd.Index(rows, name="line"), names)
    frame["label"] = y

    notes, side = ["LIBSVM"], []
    queries = [match[1] if (match := _QUERY.match(line)) else None for line in rows.values()]
    if any(queries):
        frame["qid"] = pd.Categorical(queries)
        side.append("the ids of the queries")
    if any("#" in line for line in rows.values()):
        notes.append("comments after rows left out")
    return Contents(frame, notes, side=side)


def _rows(text: str) -> dict[int, str]:
    """The lines that hold more than a comment, by their numbers."""
    lines = enumerate(text.splitlines(), start=1)
    return {number: line for number, line in lines if line.lstrip()[:1] not in ("", "#")}
