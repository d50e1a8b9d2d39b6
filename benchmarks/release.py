"""Run code against an earlier release, taken from this checkout's history, as a baseline."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE_1_0, RELEASE_1_1 = "386f803", "dc631a4"


def environment_of(checkout: Path) -> dict[str, str]:
    """For a subprocess that is to import that checkout's package. Start it in another directory."""
    return {**os.environ, "PYTHONPATH": str(checkout)}


@contextmanager
def released_checkout(*packages: str, commit: str = RELEASE_1_0) -> Iterator[Path]:
    """A directory with that commit's package. Its solver compiles on first use, so warm it up.

    `packages` are those that it needs and this environment lacks. They are installed beside it.
    """
    paths = ["ksvm_exp", "conf", "constraints.txt"]
    archive = subprocess.check_output(["git", "archive", commit, *paths], cwd=ROOT)
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(name, filter="data")
        if packages:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            options = ["--no-deps", "--target", name, "-c", "constraints.txt"]
            subprocess.run([*pip, *options, *packages], cwd=name, check=True)
        yield Path(name)
