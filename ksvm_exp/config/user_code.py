"""Import what a `_target_` names, and identify the user's own code behind it."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ksvm_exp.config.fingerprint import Fingerprint
from ksvm_exp.config.given import UNNAMED, Given
from ksvm_exp.config.modules import fresh_digests
from ksvm_exp.config.source import file_of, is_versioned
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal

# Among the modules that a cell rests on, this name stands for all code that has no module.
SESSION = "__main__"
# A `_target_` that gives the class or function called `name` itself, uncalled.
BY_NAME = "pkgutil.resolve_name"


class UserCode(NamedTuple):
    """What identifies the user's code in an option."""

    digests: dict[str, str]  # by module
    doubts: tuple[str, ...]  # why those could miss a change


def extend_search_path(config_dirs: Iterable[Path]) -> None:
    """A user's module may sit in the current directory, in a config directory, or beside one."""
    directories = [Path.cwd()]
    for path in config_dirs:
        directories += [path, path.parent]
    sys.path += [name for name in dict.fromkeys(map(str, directories)) if name not in sys.path]
    importlib.invalidate_caches()


def locate(key: str, target: Any) -> Any:
    """The object that the `_target_` of `key` names."""
    if isinstance(target, Given):
        return target.value
    module, _, name = str(target).rpartition(".")
    if module in sys.modules and not hasattr(sys.modules[module], name):
        fresh_digests(key, [sys.modules[module]])  # the name may be new in its file
    try:
        return pkgutil.resolve_name(str(target))
    except Exception as error:  # importing runs the user's module
        raise_if_fatal(error)
        if str(target).startswith((f"{SESSION}.", UNNAMED)):
            raise not_stored(key, target) from None
        raise InputError(
            f"{key}: cannot import {target} ({cause_of(error)}). A module of your "
            "own belongs in the current directory or in the --config-dir."
        ) from None


def not_stored(key: str, text: str) -> InputError:
    """The refusal of a config.yaml that names an object of another session."""
    group = key.partition(".")[0]
    return InputError(
        f"{key}: {text} came from a notebook or a script, and a run stores no code. Give it "
        f"again, as in run(CONFIG, {group}=...), or move it into a module and name that there."
    )


def identify_code(key: str, spec: Any) -> UserCode:
    """Digest the user's code that a spec names, after reloading any that has been edited."""
    modules, loose = [], []
    for name in _names_in(key, spec):
        if isinstance(name, Given):
            loose.append(name.value)
            continue
        target = locate(key, name)
        module = inspect.getmodule(target)
        if module is not None and (file_of(module) or is_versioned(module.__name__)):
            modules.append(module)
        else:
            loose.append(target)
    if not loose:
        return UserCode(fresh_digests(key, modules), ())
    digests = fresh_digests(key, [*modules, *Fingerprint(loose).modules])
    fingerprint = Fingerprint(loose)  # again, as a reload may have changed what they call
    digests[SESSION] = digests.get(SESSION, "") + fingerprint.digest
    return UserCode(digests, tuple(dict.fromkeys(fingerprint.doubts)))


def _names_in(key: str, node: Any) -> Iterator[str]:
    """The names of the classes and functions that a spec runs, and its given objects."""
    if isinstance(node, Given):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _names_in(key, item)
    elif isinstance(node, dict):
        for name, value in node.items():
            if name == "_target_" or (name == "name" and node.get("_target_") == BY_NAME):
                yield value if isinstance(value, str) else str(value)
            elif name in ("function", "path") and type(value) is str:
                with suppress(InputError):  # it need not be a name at all
                    locate(key, value)
                    yield value
            else:
                yield from _names_in(key, value)
