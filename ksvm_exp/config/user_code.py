"""Import what a `_target_` names, and notice when a user's own source has changed."""

import ast
import importlib
import importlib.util
import inspect
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ksvm_exp.config.source import loaded_digests, source_digest
from ksvm_exp.errors import InputError

# The manifest records the versions of these instead.
_VERSIONED = ("ksvm_exp", "sklearn", "numpy", "scipy", "builtins")


def extend_search_path(config_dirs: Iterable[Path]) -> None:
    """A user's module may sit in the current directory, in a config directory, or beside one."""
    places = [Path.cwd(), *(place for path in config_dirs for place in (path, path.parent))]
    sys.path += [name for name in dict.fromkeys(map(str, places)) if name not in sys.path]
    importlib.invalidate_caches()


def locate(key: str, target: Any) -> Any:
    try:
        return pkgutil.resolve_name(str(target))
    except Exception as error:  # importing runs the user's module
        raise InputError(
            f"{key}: cannot import {target} ({type(error).__name__}: {error}). A module of your "
            "own belongs in the current directory or in the --config-dir."
        ) from None


def code_digests(key: str, spec: Any) -> dict[str, str]:
    """A digest of each user's module that `spec` names, and of theirs that those import."""
    modules: dict[str, ModuleType] = {}
    for target in _named_objects(key, spec):
        _collect(inspect.getmodule(target), modules)
    digests = {name: source_digest(module) for name, module in modules.items()}
    # In a notebook, an edited module stays in memory in its old form until it is reloaded.
    if any(loaded_digests.get(name, new) != new for name, new in digests.items()):
        for name, module in reversed(modules.items()):
            if module.__spec__ and name != "__main__":
                _reload(key, module)
    loaded_digests.update(digests)
    return digests


def _reload(key: str, module: ModuleType) -> None:
    try:
        importlib.reload(module)
    except Exception as error:
        raise InputError(f"{key}: cannot reload {module.__name__}: {error}.") from None


def _named_objects(key: str, node: Any) -> Iterator[Any]:
    if isinstance(node, list):
        for item in node:
            yield from _named_objects(key, item)
    elif isinstance(node, dict):
        for name, value in node.items():
            if name == "_target_":
                yield locate(key, value)
            elif name in ("function", "path") and isinstance(value, str):
                yield from _if_importable(value)
            else:
                yield from _named_objects(key, value)


def _if_importable(name: str) -> Iterator[Any]:
    try:
        yield locate(name, name)
    except InputError:
        return


def _collect(module: ModuleType | None, found: dict[str, ModuleType]) -> None:
    if module is None or module.__name__ in found or module.__name__.split(".")[0] in _VERSIONED:
        return
    if module.__name__.split(".")[0] in sys.stdlib_module_names:
        return
    found[module.__name__] = module
    for value in list(vars(module).values()):
        is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)
        imported = inspect.getmodule(value) if is_code else None
        if _is_own_path(getattr(imported, "__file__", None)):
            _collect(imported, found)
    for imported in _imported_by_name(module):
        _collect(imported, found)


def _imported_by_name(module: ModuleType) -> Iterator[ModuleType]:
    """An imported constant, or an import inside a method, shows only in the source."""
    try:
        tree = ast.parse(inspect.getsource(module))
    except (OSError, TypeError, SyntaxError):
        return
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            names += [base, *(f"{base}{'.' * bool(node.module)}{a.name}" for a in node.names)]
    for name in names:
        with suppress(Exception):  # it may be no module, or an optional one that is absent
            absolute = importlib.util.resolve_name(name, module.__package__)
            top = importlib.util.find_spec(absolute.partition(".")[0])
            places = [top.origin, *(top.submodule_search_locations or ())] if top else []
            if any(map(_is_own_path, places)):
                yield importlib.import_module(absolute)


def _is_own_path(path: str | None) -> bool:
    if path is None or not Path(path).exists():
        return False
    installed = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return not any(Path(path).is_relative_to(place) for place in installed)
