"""Run code against release 1.0, taken from this checkout's history, as a baseline."""

import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "386f803"


def environment_of(checkout: Path) -> dict[str, str]:
    """For a subprocess that is to import that checkout's package. Start it in another directory."""
    return {**os.environ, "PYTHONPATH": str(checkout)}


@contextmanager
def released_checkout() -> Iterator[Path]:
    """Its solver compiles on first use, so run it once before timing it."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "ksvm_exp", "conf"], cwd=ROOT, check=True, capture_output=True
    )
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(name, filter="data")
        yield Path(name)
