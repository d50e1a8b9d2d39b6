"""The output directory of a run, a plan or a comparison: who may write there, and how."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ksvm_exp.errors import InputError
from ksvm_exp.interrupts import interruptible
from ksvm_exp.store.files import TEMPORARY_FILES, has_shards, write_atomically
from ksvm_exp.version import FORMAT_VERSION, __version__

REPORT = "report.html"
LOCK = ".lock"
# A directory with nothing else counts as empty. Release 1.0 named a plan's own files .plan.*
_LEFTOVERS = (LOCK, TEMPORARY_FILES, ".plan.*", ".DS_Store", ".gitkeep")


@dataclass(frozen=True)
class DirectoryKind:
    """A kind of output directory, known by a JSON file that is written before any other."""

    name: str
    marker: str
    key: str  # one that the marker has, since another program may use the same file name


RUN = DirectoryKind("run", marker="manifest.json", key="numerics_version")
PLAN = DirectoryKind("plan", marker="plan.json", key="n_star")
COMPARISON = DirectoryKind("comparison", marker="comparison.json", key="compared_runs")


def check_directory(directory: Path, kind: DirectoryKind) -> None:
    """Refuse a directory unless it is new, empty or of this kind. Nothing is written."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise InputError(f"out={directory} is a file. Choose a new or empty directory.")
    if all(any(map(path.match, _LEFTOVERS)) for path in directory.iterdir()):
        return
    version = _format_version(directory, kind)
    if version is None:
        if kind == RUN and has_shards(directory):
            return  # a run whose manifest is lost
        raise InputError(
            f"out={directory} is not empty, and is not a {kind.name} directory: it has no "
            f"readable {kind.marker} of ksvm_exp's. Choose a new or empty directory."
        )
    check_format(directory, kind, version)


def check_format(directory: Path, kind: DirectoryKind, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{directory} has {kind.name} format {version}, which is newer than the "
            f"{FORMAT_VERSION} that ksvm_exp {__version__} reads. Upgrade ksvm_exp."
        )


@contextmanager
def claim_directory(directory: Path, kind: DirectoryKind) -> Iterator[None]:
    """Check a directory, create it, and keep other writers out until the block ends.

    The system frees the lock when its holder dies, however that happens.
    """
    check_directory(directory, kind)
    lock = FileLock(directory / LOCK, timeout=0)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another {kind.name} is using {directory}. Wait for it to end, or choose another out=."
        ) from None
    except OSError as error:
        raise InputError(
            f"out={directory} cannot be written ({error.strerror}). Choose another out=."
        ) from None
    try:
        for pattern in (TEMPORARY_FILES, f"*/{TEMPORARY_FILES}", ".plan.tmp"):
            for unfinished in directory.glob(pattern):  # left by a writer that was killed
                unfinished.unlink(missing_ok=True)
        with interruptible():
            yield
    finally:
        lock.release()


def replace_outputs(directory: Path, new: Mapping[str, bytes], old: Iterable[str] = ()) -> None:
    """Replace a directory's tables, figures and report, so that old and new never stand together.

    Parameters
    ----------
    new : mapping
        The content of each file, by a name such as "figures/tail.png". They are written in this
        order, but the report last: if it is there, so is everything else.
    old : iterable of str
        Every name that an earlier output may have, apart from the directory's marker.
    """
    for name in (REPORT, *old):
        (directory / name).unlink(missing_ok=True)
    with suppress(OSError):  # it stays if the user has put something there
        (directory / "figures").rmdir()
    for name in sorted(new, key=lambda name: name == REPORT):
        write_atomically(directory / name, new[name])


def _format_version(directory: Path, kind: DirectoryKind) -> int | None:
    """None unless the directory has this kind's marker."""
    try:
        marker = json.loads((directory / kind.marker).read_bytes())
        return int(marker["format_version"]) if kind.key in marker else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
