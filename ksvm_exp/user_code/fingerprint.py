"""A digest of what an object would compute, for code that has no file to go by.

It covers bytecode, defaults, closed-over values, the globals that the code names, and the state of
instances. It leaves out addresses, line numbers and file names, and so survives a restart.
"""

import copyreg
import dis
import functools
import hashlib
import inspect
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ksvm_exp.errors import catching
from ksvm_exp.user_code.reload import file_of, is_library, is_versioned, own_modules_named

_SCALARS = (type(None), bool, int, float, complex, str)
_DEFINED_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE
# What Python and its libraries note in a class, none of which changes what the class does.
_BOOKKEEPING = {
    "__annotations__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}
# With these, code can read what no digest of the code would show.
_OPAQUE_BUILTINS = {"__import__", "eval", "exec", "get_ipython", "globals", "input", "open"}
_OPAQUE_NAMES = {
    "environ",
    "fromfile",
    "genfromtxt",
    "getenv",
    "import_module",
    "load",
    "loadmat",
    "loadtxt",
    "memmap",
    "open",
}
_OPAQUE_PREFIXES = ("read_", "load_svmlight")


class Fingerprint:
    """A digest of a value's content, with the user's modules that the value uses.

    Parameters
    ----------
    value : object
        Anything: a class, a function, an estimator, an array.

    Attributes
    ----------
    digest : str
        Equal for two values only if they compute the same, unless there are `blind_spots`.
    modules : list of modules
        The user's own modules that it uses.
    blind_spots : list of str
        Why the digest could miss a change.
    has_unreadable_state : bool
        Whether one of the blind_spots is about an instance, and not about what some code reads.

    Examples
    --------
    >>> def scaling(factor):
    ...     return lambda x: factor * x
    >>> Fingerprint(scaling(2)).digest == Fingerprint(scaling(2)).digest
    True
    >>> Fingerprint(scaling(2)).digest == Fingerprint(scaling(3)).digest
    False
    """

    def __init__(self, value: Any) -> None:
        self.modules: list[types.ModuleType] = []
        self.blind_spots: list[str] = []
        self.has_unreadable_state = False
        self._definitions: dict[Any, int] = {}  # classes and functions, in the order met
        self._enclosing: list[int] = []  # the ids of the values that are being described
        try:
            content = self._content(value)
        except RecursionError:
            content = None
            self.blind_spots.append("it holds a structure that is too deep to follow")
        self.digest = hashlib.sha256(repr(content).encode()).hexdigest()

    def _content(self, value: Any) -> Any:
        """Describe a value as nested lists of plain values."""
        if type(value) in _SCALARS:
            return value
        if id(value) in self._enclosing:
            return ["enclosing", self._enclosing.index(id(value))]
        self._enclosing.append(id(value))
        content = self._code_content(value) or self._data_content(value)
        self._enclosing.pop()
        return content

    def _code_content(self, value: Any) -> list[Any] | None:
        if inspect.ismodule(value):
            self._note_module(value.__name__)
            return ["module", value.__name__, _version(value.__name__)]
        if callable(value) and is_found_by_name(value) and is_library(value.__module__):
            return [value.__module__, value.__qualname__, _version(value.__module__)]
        if inspect.isclass(value) or inspect.isfunction(value):
            if value in self._definitions:
                return ["definition", self._definitions[value]]
            self._definitions[value] = len(self._definitions)
            if is_found_by_name(value):  # a worker imports it; anything else is sent whole
                self._note_module(value.__module__)
            return self._class(value) if inspect.isclass(value) else self._function(value)
        if inspect.iscode(value):
            counts = [value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount]
            names = [value.co_names, value.co_varnames, value.co_freevars]
            return [
                value.co_code,
                value.co_exceptiontable,
                counts,
                names,
                *self._all(value.co_consts),
            ]
        if isinstance(value, property):
            return ["property", *self._all([value.fget, value.fset])]
        if isinstance(value, functools.cached_property):
            return ["cached_property", self._content(value.func)]
        if inspect.ismethod(value):
            return ["method", *self._all([value.__func__, value.__self__])]
        if isinstance(value, classmethod | staticmethod):
            return [type(value).__name__, self._content(value.__func__)]
        # A function behind functools.cache or numba.njit, whose own state is only a cache.
        is_cache = hasattr(type(value), "cache_info") or type(value).__module__.startswith("numba.")
        if is_cache and hasattr(value, "__wrapped__"):
            if hasattr(value, "cache_clear"):  # it may hold results from before an edit
                value.cache_clear()
            return ["wrapped", type(value).__name__, self._content(value.__wrapped__)]
        return None

    def _all(self, values: Any) -> list[Any]:
        return [self._content(value) for value in values]

    def _class(self, cls: type) -> list[Any]:
        if cls.__module__ == "builtins" and not cls.__flags__ & _DEFINED_IN_PYTHON:
            return ["builtins", cls.__name__]  # such as NoneType, which has no public name
        members = sorted(item for item in vars(cls).items() if item[0] not in _BOOKKEEPING)
        return ["class", cls.__name__, self._all(cls.__bases__), self._all(members)]

    def _function(self, function: types.FunctionType) -> list[Any]:
        closed_over = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                closed_over.append(cell.cell_contents)
        values = [function.__defaults__, function.__kwdefaults__, closed_over, vars(function)]
        home = function.__globals__.get("__name__")
        if is_library(home):  # a wrapper, such as a decorator makes
            return [home, function.__code__.co_qualname, _version(home), *self._all(values)]
        named = self._named_by(function, closed_over)
        return ["function", *self._all([function.__code__, *values, named])]

    def _named_by(self, function: types.FunctionType, closed_over: list[Any]) -> dict[str, Any]:
        """The globals that a function uses, and what it may take from the user's modules."""
        steps = list(_instructions(function.__code__))
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        all_names = {step.argval for step in steps if step.opcode in dis.hasname}
        named = {
            name: function.__globals__[name] for name in sorted(used & {*function.__globals__})
        }

        opaque = (used & _OPAQUE_BUILTINS) | (all_names & _OPAQUE_NAMES)
        opaque |= {name for name in all_names if name.startswith(_OPAQUE_PREFIXES)}
        if opaque:
            self.blind_spots.append(f"{function.__qualname__} uses {min(opaque)}")

        imported = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
        modules = list(own_modules_named(imported, function.__globals__.get("__package__")))
        modules += [value for value in [*named.values(), *closed_over] if inspect.ismodule(value)]
        for module in modules:
            if not is_library(module.__name__):
                self._note_module(module.__name__)
                for name in sorted(all_names & vars(module).keys()):
                    named[f"{module.__name__}.{name}"] = vars(module)[name]
        return named

    def _data_content(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *self._all(value)]
        if kind in (dict, types.MappingProxyType):
            return ["dict", *self._all(value.items())]
        if kind in (set, frozenset):  # their order changes from one process to the next
            return ["set", *sorted(self._all(value), key=repr)]
        if kind in (bytes, bytearray):
            return ["bytes", hashlib.sha256(value).hexdigest()]
        if kind is np.ndarray and not value.dtype.hasobject:
            return ["array", str(value.dtype), value.shape, self._content(value.tobytes())]
        if value is np.random.mtrand._rand:  # every frozen SciPy distribution holds it, unused
            return ["NumPy's global generator"]
        return self._pickled_content(value)

    def _pickled_content(self, value: Any) -> list[Any]:
        """What pickle would keep of an instance."""
        reducer: Any = copyreg.dispatch_table.get(type(value))
        with catching() as caught:
            parts = reducer(value) if reducer else value.__reduce_ex__(4)
        if caught.error is not None:
            self.blind_spots.append(
                f"it holds a {type(value).__name__}, whose state cannot be read"
            )
            self.has_unreadable_state = True
            return ["unknown", type(value).__name__]
        if isinstance(parts, str):
            return ["named", type(value).__name__, parts]
        parts = [list(part) if isinstance(part, Iterator) else part for part in parts]
        if len(parts) > 2 and type(parts[2]) is dict:
            state = sorted(parts[2].items(), key=lambda item: str(item[0]))
            parts[2] = {name: part for name, part in state if not _is_cached(value, name)}
        return ["instance", *self._all(parts)]

    def _note_module(self, name: str | None) -> None:
        module = sys.modules.get(name or "")
        if module and name != "__main__" and file_of(module) and not is_library(name):
            self.modules.append(module)


def is_found_by_name(value: Any) -> bool:
    """Whether a class or function is what its own module and name lead to."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)):
        return False
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found is value


def _version(module: str | None) -> str | None:
    """A library's version, unless the run records it anyway."""
    if module is None or is_versioned(module):
        return None
    return str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", None))


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if inspect.iscode(constant):
            yield from _instructions(constant)


def _is_cached(instance: Any, name: Any) -> bool:
    return isinstance(getattr(type(instance), str(name), None), functools.cached_property)
