"""Tell a user's own modules from libraries, and digest their source."""

import functools
import hashlib
import site
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

# Each user's module that a config has named, as it was when this process imported it.
loaded_digests: dict[str, str] = {}

# The manifest records the versions of these, so their source is not digested.
_VERSIONED = ("ksvm_exp", "sklearn", "numpy", "scipy")


def source_digest(module: ModuleType) -> str:
    """The digest of a module's file as it is on disk now, whatever its line endings."""
    path = file_of(module)
    # A namespace package has no file, and so an empty list of definitions.
    text = path.read_bytes().replace(b"\r\n", b"\n") if path else b"[]"
    return hashlib.sha256(text).hexdigest()


def file_of(module: ModuleType | None) -> Path | None:
    """Where a module's source is; None for a notebook's own namespace."""
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.is_file() else None


def is_versioned(name: str) -> bool:
    """Whether a module comes with Python, or with a package whose version a run records."""
    package = name.partition(".")[0]
    return package in _VERSIONED or package in sys.stdlib_module_names


def is_library(name: str | None) -> bool:
    """Whether a module is installed, and so is not the user's to edit."""
    if name is None or name == "__main__":
        return False
    path = file_of(sys.modules.get(name))
    return is_versioned(name) or (path is not None and not is_own_path(path))


def is_own_path(path: str | Path | None) -> bool:
    """Whether a file or directory exists outside the installed packages."""
    if path is None or not Path(path).exists():
        return False
    return not any(Path(path).is_relative_to(directory) for directory in _installed())


@functools.cache
def _installed() -> list[str]:
    return [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
