"""Import what a `_target_` names, and digest the user's own code behind it."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.user_code.fingerprint import Fingerprint
from ksvm_exp.user_code.reload import file_of, fresh_digests, is_versioned, target_version

# Among the modules that a cell rests on, this name stands for all code that has no module.
SESSION = "__main__"
# A `_target_` that gives the class or function called `name` itself, uncalled.
BY_NAME = "pkgutil.resolve_name"
# How config.yaml begins the description of an object that has no importable name.
UNNAMED = "<given in Python: "


class ObjectRef(str):
    """The text that config.yaml shows for an object, with the object itself attached.

    Parameters
    ----------
    text : str
        A name such as `__main__.Stripe`, or a description that opens with `UNNAMED`.
    value : object
        What the study uses in the text's place.
    is_built : bool
        Whether `value` is a finished instance, and not a class or function to call.

    Examples
    --------
    >>> target = ObjectRef("__main__.size", len)
    >>> target, target.value("abc")
    ('__main__.size', 3)
    """

    value: Any
    is_built: bool

    def __new__(cls, text: str, value: Any, is_built: bool = False) -> Self:
        reference = super().__new__(cls, text)
        reference.value = value
        reference.is_built = is_built
        return reference

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def extend_search_path(config_dirs: Iterable[Path]) -> None:
    """Let users' modules be imported from here, from a config directory, or from beside one."""
    directories = [Path.cwd()]
    for path in config_dirs:
        directories += [path, path.parent]
    sys.path += [name for name in dict.fromkeys(map(str, directories)) if name not in sys.path]
    importlib.invalidate_caches()


def locate(key: str, target: Any) -> Any:
    """The object that the `_target_` of `key` names."""
    if isinstance(target, ObjectRef):
        return target.value
    module, _, name = str(target).rpartition(".")
    if module in sys.modules and not hasattr(sys.modules[module], name):
        fresh_digests(key, [sys.modules[module]])  # the name may be new in its file

    def refusal(error: BaseException) -> InputError:
        if str(target).startswith((f"{SESSION}.", UNNAMED)):
            return not_stored(key, target)
        return InputError(
            f"{key}: cannot import {target} ({cause_of(error)}). A module of your "
            "own belongs in the current directory or in the --config-dir."
        )

    with catching(refusal):
        return pkgutil.resolve_name(str(target))


def not_stored(key: str, text: str) -> InputError:
    """The refusal of a config.yaml that names an object of another session."""
    group = key.partition(".")[0]
    return InputError(
        f"{key}: {text} came from a notebook or a script, and a run stores no code. Give it "
        f"again, as in run(CONFIG, {group}=...), or move it into a module and name that there."
    )


def identify_code(key: str, names: Iterable[str], salt: str) -> tuple[dict[str, str], list[str]]:
    """Digest the user's code behind these names, after reloading any that has been edited.

    Returns the digests by module, and the reasons why they could miss an edit. If there are any,
    the digest is salted, so that stored rows are not reused.
    """
    modules = []
    loose: list[Any] = []  # what no file's digest covers
    for name in names:
        target = locate(key, name)
        module = None if isinstance(name, ObjectRef) else inspect.getmodule(target)
        if module is None or not (file_of(module) or is_versioned(module.__name__)):
            loose.append(target)
        elif not is_versioned(module.__name__):
            modules.append(module)
            if version := target_version(file_of(module)):
                loose.append(version)
    if not loose:
        return fresh_digests(key, modules), []
    digests = fresh_digests(key, [*modules, *Fingerprint(loose).modules])
    fingerprint = Fingerprint(loose)  # again, as a reload may have changed what they call
    digests[SESSION] = digests.get(SESSION, "") + fingerprint.digest
    if fingerprint.blind_spots:
        digests[SESSION] += salt
    return digests, fingerprint.blind_spots
