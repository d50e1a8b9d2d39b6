"""Have Hydra compose the defaults, a sweep file and the files that it inherits."""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from ksvm_exp.config import catalogue
from ksvm_exp.config.files import explained, read_yaml
from ksvm_exp.config.overrides import GROUPS, Config, Override, hydra_refusal
from ksvm_exp.config.words import read_word
from ksvm_exp.errors import InputError

_HEADER = re.compile(r"\s*#\s*@package\s+_global_")


class ConfigFile(NamedTuple):
    """A sweep, a file that it inherits, or a config given by its path."""

    content: Config
    defaults: list[str]  # the files and groups that its defaults list names
    params: list[Override]  # from its hydra.sweeper.params


def read_config_file(path: Path, directories: Sequence[Path]) -> ConfigFile:
    """Of Hydra's own settings it may hold only those that give axes."""
    content = read_yaml(path)
    entries = content.get("defaults") or []
    if not isinstance(entries, list):
        raise InputError(f"{path}: defaults must be a list, with a dash before each entry.")
    defaults = [str(min(entry, default="") if type(entry) is dict else entry) for entry in entries]
    for name in defaults:
        if found := re.search(r"\bhydra/\w+", name):
            raise hydra_refusal(found[0], str(path))
    words = []
    for key, value in _dotted("hydra", content.pop("hydra", None) or {}):
        swept = key.removeprefix("hydra.sweeper.params.")
        if swept not in (key, "sweep", "also"):
            words.append(f"{swept}={_as_typed(value)}")
        elif (key, value) != ("hydra.mode", "MULTIRUN"):
            raise hydra_refusal(key, str(path))
    params = [read_word(word, multirun=True, directories=directories) for word in words]
    return ConfigFile(content, defaults, params)


def _dotted(key: str, node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _dotted(f"{key}.{name}", value)
    else:
        yield key, node


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    return "null" if value is None else str(value)


def sweep_files(sweep: str, directories: Sequence[Path]) -> list[ConfigFile]:
    """A sweep's file and those that it inherits, in the order in which they take effect."""
    path = catalogue.option_file("sweep", sweep, directories)
    own = read_config_file(path, directories)
    _check_header(path)
    if all(name == "_self_" or name.endswith(GROUPS) for name in own.defaults):
        return [own]
    with explained(str(path)), _own_hydra():
        loader = GlobalHydra.instance().config_loader()
        words = _words(sweep, {}, directories)
        defaults = loader.compute_defaults_list("config", words, RunMode.RUN).defaults
    files = []
    for default in defaults:
        name = str(default.config_path)
        if name != "config" and name.partition("/")[0] not in ("hydra", *GROUPS):
            file_name = name.removesuffix(".yaml") + ".yaml"
            paths = (directory / file_name for directory in [catalogue.BUILT_IN, *directories])
            files.append(read_config_file(next(filter(Path.is_file, paths)), directories))
    return files


def _check_header(path: Path) -> None:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    opening = itertools.takewhile(lambda line: line.strip()[:1] in ("", "#"), lines)
    if not any(map(_HEADER.match, opening)):
        raise InputError(f"{path} must open with the line `# @package _global_`, above any key.")


def compose_files(
    sweep: str | None, selected: dict[str, list[str]], directories: Sequence[Path]
) -> Config:
    """The defaults and the sweep, with the option files that are `selected` for some groups."""
    for group in (*GROUPS, "sweep"):
        catalogue.option_files(group, directories)  # refuses two files of one name
    source = str(catalogue.option_file("sweep", sweep, directories)) if sweep else "the config"
    with explained(source), _own_hydra():
        composed: Any = OmegaConf.to_container(
            compose("config", _words(sweep, selected, directories))
        )
    return {"sweep": sweep} | composed


def _words(
    sweep: str | None, selected: dict[str, list[str]], directories: Sequence[Path]
) -> list[str]:
    words = [f"{group}={_listed(names)}" for group, names in selected.items()]
    if sweep is not None:
        # Hydra itself would miss the file's header after a comment or a byte-order mark.
        words.append(f"sweep@_global_={_quoted(sweep)}")
    words.append(f"hydra.searchpath={_listed([f'file://{path}' for path in directories])}")
    return words


def _listed(texts: Sequence[str]) -> str:
    return f"[{','.join(map(_quoted, texts))}]"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Leave alone the Hydra of a program that calls us."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with initialize_config_dir(str(catalogue.BUILT_IN), version_base="1.3"):
                yield
    finally:
        GlobalHydra.instance().hydra = theirs
