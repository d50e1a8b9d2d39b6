"""Digests of a user's source code, by which an edit or a stale copy shows."""

import hashlib
import inspect
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

# Each user's module that a config has named, as it was when this process imported it.
loaded_digests: dict[str, str] = {}


def source_digest(module: ModuleType) -> str:
    path = Path(getattr(module, "__file__", None) or "")
    if path.is_file():
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    # Code typed into a notebook or prompt has no file: go by its definitions.
    names = vars(module)
    own = [v for v in names.values() if getattr(v, "__module__", None) == module.__name__]
    definitions = [
        _definition(v, names) for v in own if inspect.isclass(v) or inspect.isfunction(v)
    ]
    return hashlib.sha256(repr(definitions).encode()).hexdigest()


def _definition(value: Any, names: dict[str, Any]) -> Any:
    """What a class or function is made of, without anything that holds a memory address."""
    value = getattr(value, "fget", getattr(value, "__func__", value))
    if inspect.isclass(value):
        members = {k: v for k, v in vars(value).items() if not inspect.isclass(v)}
        parts = {k: _definition(v, names) for k, v in members.items() if k != "__firstlineno__"}
        return {name: part for name, part in parts.items() if part is not None}
    if inspect.isfunction(value):
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return _definition(value.__code__, names), [_constant(default) for default in defaults]
    if inspect.iscode(value):
        constants = [_definition(constant, names) for constant in value.co_consts]
        return value.co_code, constants, [(n, _constant(names.get(n))) for n in value.co_names]
    return _constant(value)


def _constant(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_constant(item) for item in value] or None
    return value if isinstance(value, Number | str) else None
