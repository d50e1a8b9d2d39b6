"""Find the user's modules that some code rests on, and reload those that have been edited.

A cell's id holds the digests of these files, so the code in memory must be what the files say.
"""

import ast
import importlib
import importlib.util
import inspect
import itertools
import sys
import weakref
from collections.abc import Iterable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import psutil

from ksvm_exp.config.source import (
    file_of,
    is_own_path,
    is_versioned,
    loaded_digests,
    source_digest,
)
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal

# A process's start is known only to about a second.
_CLOCK_SLACK_SECONDS = 2


class _Loaded(NamedTuple):
    """A module's file when the module was last known to agree with it."""

    digest: str
    modified: int
    reloaded_in: int  # the number of the pass that last reloaded it; 0 if none has


_loaded: weakref.WeakKeyDictionary[ModuleType, _Loaded] = weakref.WeakKeyDictionary()
_pass_numbers = itertools.count(1)
# The classes and functions that a reload has replaced. Their names still stand for them.
superseded: weakref.WeakSet[Any] = weakref.WeakSet()


def fresh_digests(key: str, roots: Iterable[ModuleType]) -> dict[str, str]:
    """The digest of each of these modules and of the user's that they import, after any reload."""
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
    """Python trusts a .pyc file if the source has kept its size and its second."""
    loader = SourceFileLoader(name, str(path))
    return loader.get_code(name) != loader.source_to_code(path.read_bytes(), str(path))


def _reload(key: str, module: ModuleType) -> None:
    path = Path(str(module.__file__))
    before = dict(vars(module))
    try:
        # Removed for the workers' sake, as they import the module afresh.
        Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)
        code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
        # Unlike importlib.reload, forget what the file no longer defines.
        for name, value in before.items():
            if not name.startswith("__") and not _is_submodule(value, module):
                del vars(module)[name]
        exec(code, vars(module))
    except BaseException as error:  # the user's code, or an interrupt
        vars(module).update(before)
        _loaded[module] = _loaded[module]._replace(digest="")  # so that the next call tries again
        if not isinstance(error, Exception):
            raise
        raise_if_fatal(error)
        raise InputError(f"{key}: cannot reload {module.__name__}: {cause_of(error)}.") from None
    for value in before.values():
        if _is_definition(value) and value.__module__ == module.__name__:
            superseded.add(value)


def _is_submodule(value: Any, package: ModuleType) -> bool:
    return inspect.ismodule(value) and value.__name__.startswith(f"{package.__name__}.")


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
    """An imported constant, or an import inside a method, shows only in the source."""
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
        try:
            absolute = importlib.util.resolve_name(name, package)
            top = importlib.util.find_spec(absolute.partition(".")[0])
            paths = [top.origin, *(top.submodule_search_locations or ())] if top else []
            if any(map(is_own_path, paths)):
                yield sys.modules.get(absolute) or importlib.import_module(absolute)
        except Exception as error:  # it may be no module, or an optional one that is absent
            raise_if_fatal(error)
