"""Tell the user's own modules from libraries, digest their files, and reload the edited ones.

A cell's id holds the digests of these files, so the code in memory must be what the files say.
"""

import ast
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import inspect
import itertools
import site
import sys
import sysconfig
import weakref
from collections.abc import Iterable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import psutil

from ksvm_exp.errors import InputError, RunError, catching, cause_of

# The manifest records the versions of these, so their source is not digested.
_VERSIONED = ("ksvm_exp", "sklearn", "numpy", "scipy")
_SITE_PATHS = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
# A process's start is known only to about a second.
_CLOCK_SLACK_SECONDS = 2


class _Loaded(NamedTuple):
    """A module's file when the module was last known to agree with it."""

    digest: str
    modified: int
    reloaded_in: int  # the number of the pass that last reloaded it; 0 if none has


# The digest of each user's module that a config has named, as this process imported it.
loaded_digests: dict[str, str] = {}
# The classes and functions that a reload has replaced. Their names still stand for them.
superseded: weakref.WeakSet[Any] = weakref.WeakSet()
_loaded: weakref.WeakKeyDictionary[ModuleType, _Loaded] = weakref.WeakKeyDictionary()
_pass_numbers = itertools.count(1)


def source_digest(module: ModuleType) -> str:
    """The digest of a module's file as it is on disk now, whatever its line endings."""
    path = file_of(module)
    # A namespace package has no file. What stands for its text is part of stored cells' ids.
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
    """Whether a file or directory exists, and belongs to no installed package."""
    if path is None or not Path(path).exists():
        return False
    return not _is_in_site_packages(Path(path)) and target_version(Path(path)) is None


def _is_in_site_packages(path: Path) -> bool:
    return any(map(path.is_relative_to, _SITE_PATHS))


def target_version(path: Path | None) -> str | None:
    """The version of the library that holds `path`, if it was installed with `pip --target`."""
    if path is None or _is_in_site_packages(path):
        return None
    for entry in [path, *path.parents]:
        if version := _installed_in(entry.parent).get(entry):
            return version
    return None


@functools.cache
def _installed_in(directory: Path) -> dict[Path, str]:
    """The files and packages that pip's records in a directory list, each with its version."""
    versions: dict[Path, str] = {}
    for record in directory.glob("*.dist-info"):
        library = importlib.metadata.Distribution.at(record)
        entries = {directory / file.parts[0] for file in library.files or ()}
        versions |= dict.fromkeys(entries, library.version)
    return versions


def fresh_digests(key: str, roots: Iterable[ModuleType]) -> dict[str, str]:
    """Reload what was edited, and digest these modules and the user's ones that they import."""
    roots = list(roots)
    imports = _import_graph(roots)
    number = next(_pass_numbers)
    for module, imported in imports.items():
        if _is_stale(module, imported):
            _loaded[module] = _state(module, number)  # first, as its own code may call run
            _reload(key, module)
        elif module not in _loaded:
            _loaded[module] = _state(module, 0)
    if any(_loaded[module].reloaded_in == number for module in imports):
        imports = _import_graph(roots)
    digests = {module.__name__: source_digest(module) for module in imports}
    loaded_digests.update(digests)
    return digests


def _state(module: ModuleType, reloaded_in: int) -> _Loaded:
    path = file_of(module)
    return _Loaded(source_digest(module), path.stat().st_mtime_ns if path else 0, reloaded_in)


def _is_stale(module: ModuleType, imported: list[ModuleType]) -> bool:
    path = file_of(module)
    if path is None or module.__name__ == "__main__":
        return False
    if not isinstance(module.__loader__, SourceFileLoader):
        return False
    if getattr(module.__spec__, "_initializing", False):  # it calls run while it is imported
        return False
    known = _loaded.get(module)
    reloaded_in = known.reloaded_in if known else 0
    # `from helpers import f` keeps the old f until the importing module is reloaded too.
    if any(other in _loaded and _loaded[other].reloaded_in > reloaded_in for other in imported):
        return True
    if known is not None:
        return known != _state(module, reloaded_in)
    if not is_own_path(path):
        return False
    # The user may have imported it, and edited it since.
    started = psutil.Process().create_time() - _CLOCK_SLACK_SECONDS
    return path.stat().st_mtime > started or _has_stale_bytecode(module.__name__, path)


def _has_stale_bytecode(name: str, path: Path) -> bool:
    """Whether the .pyc file is out of date, which Python misses if size and second are equal."""
    loader = SourceFileLoader(name, str(path))
    return loader.get_code(name) != loader.source_to_code(path.read_bytes(), str(path))


def _reload(key: str, module: ModuleType) -> None:
    name, path, before = module.__name__, Path(str(module.__file__)), dict(vars(module))
    try:
        with catching(lambda e: InputError(f"{key}: cannot reload {name}: {cause_of(e)}.")):
            _execute_again(module, path)
    except BaseException:  # an interrupt too must not leave half a module
        vars(module).update(before)
        _loaded[module] = _loaded[module]._replace(digest="")  # so that the next call tries again
        raise
    for value in before.values():
        if _is_definition(value) and value.__module__ == name:
            superseded.add(value)


def _execute_again(module: ModuleType, path: Path) -> None:
    """As importlib.reload, but forget what the file no longer defines."""
    # Workers import the module again, and must not find the old bytecode.
    Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)
    code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    for name, value in list(vars(module).items()):
        is_submodule = inspect.ismodule(value) and value.__name__.startswith(f"{module.__name__}.")
        if not name.startswith("__") and not is_submodule:
            del vars(module)[name]
    exec(code, vars(module))


def _is_definition(value: Any) -> bool:
    return inspect.isclass(value) or inspect.isfunction(value)


def _import_graph(roots: list[ModuleType]) -> dict[ModuleType, list[ModuleType]]:
    """Each module with the user's modules that it imports. Those come before it."""
    graph: dict[ModuleType, list[ModuleType]] = {}
    entered = set()

    def visit(module: ModuleType) -> None:
        if module in entered or is_versioned(module.__name__):
            return
        entered.add(module)
        imported = [*_seen_in_namespace(module), *_imported_by_name(module)]
        for other in imported:
            visit(other)
        graph[module] = imported

    for root in roots:
        visit(root)
    return graph


def _seen_in_namespace(module: ModuleType) -> Iterator[ModuleType]:
    for value in list(vars(module).values()):
        if inspect.ismodule(value) or _is_definition(value):
            home = inspect.getmodule(value)
            if home is not None and is_own_path(file_of(home)):
                yield home


def _imported_by_name(module: ModuleType) -> Iterator[ModuleType]:
    """The user's modules that the source imports, even for a constant or inside a method."""
    path = file_of(module)
    try:
        tree = ast.parse(path.read_bytes() if path else "")
    except (SyntaxError, ValueError):  # a compiled module, or an error that the reload will name
        return
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            prefix = f"{base}." if node.module else base
            names += [base, *(prefix + alias.name for alias in node.names)]
    yield from own_modules_named(names, module.__package__)


def own_modules_named(names: Iterable[str], package: str | None) -> Iterator[ModuleType]:
    """Import those of the names that are modules of the user's own."""
    for name in names:
        with catching():  # it may be no module, or an optional one that is absent
            absolute = importlib.util.resolve_name(name, package)
            top = importlib.util.find_spec(absolute.partition(".")[0])
            paths = [top.origin, *(top.submodule_search_locations or ())] if top else []
            if any(map(is_own_path, paths)):
                yield sys.modules.get(absolute) or importlib.import_module(absolute)


def check_modules(digests: dict[str, str], *unpickled: object) -> None:
    """Refuse work unless this process has these versions of the user's modules."""
    for name, wanted in digests.items():
        # Remembered from the first import, as an edit on disk does not reach a live worker.
        if name not in loaded_digests:
            loaded_digests[name] = source_digest(importlib.import_module(name))
        if loaded_digests[name] != wanted:
            raise RunError(
                f"a worker's copy of your module {name} differs, or was edited since the worker or "
                "the study began. What is stored is kept; run it again, with new workers."
            )
