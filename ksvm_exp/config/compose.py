"""Compose a config with Hydra, which nothing else imports, and hand it on as plain data."""

import functools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Transformer
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ksvm_exp.config import catalogue
from ksvm_exp.config.overrides import (
    DELETE,
    GROUPS,
    Config,
    check_shape,
    merged,
    normalised,
    set_value,
)
from ksvm_exp.config.user_code import extend_search_path
from ksvm_exp.errors import InputError

# Taken as typed, since Hydra's grammar has no room for a space or a backslash in a bare value.
_TEXT_KEYS = ("out", "question", "cluster")


def compose_config(
    overrides: Sequence[str],
    config_dirs: Sequence[str | Path] = (),
    saved: Path | None = None,
    multirun: bool = False,
) -> Config:
    """The defaults, then a sweep or a `saved` config, then the overrides."""
    directories = catalogue.checked_directories(config_dirs)
    extend_search_path(directories)
    selected: dict[str, list[str]] = {}
    appended: list[tuple[str, str]] = []
    values = []
    for word in overrides:
        key, value = parse_override(word, multirun)
        if key not in (*GROUPS, "sweep"):
            values.append((key, value))
        elif word.startswith("+") and not word.startswith("++") and key != "sweep":
            appended += [(key, name) for name in _names(key, value)]
        else:
            selected[key] = _names(key, value)
    sweeps = selected.pop("sweep", [])
    if len(sweeps) > 1 or (sweeps and saved):
        raise InputError("sweep: a run has one sweep or one saved config. Run them one at a time.")

    config = _compose(sweeps[0] if sweeps else None, selected, directories)
    if saved is not None:
        config = _overlay(config, saved, selected, directories)
    for group, name in appended:
        config[group] = merged(_option(group, name, directories), config[group])
    for key, value in values:
        set_value(config, key, value)
    check_shape(config, _known_keys())
    with _explained("the config"):
        return normalised(OmegaConf.to_container(OmegaConf.create(config), resolve=True))


@functools.cache
def _known_keys() -> Config:
    base = read_yaml(catalogue.BUILT_IN / "config.yaml")
    del base["defaults"]
    return base | dict.fromkeys((*GROUPS, "sweep"))


def parse_override(word: str, multirun: bool = False) -> tuple[str, Any]:
    key, equals, text = word.partition("=")
    if equals and key.lstrip("+") in _TEXT_KEYS and text != "null" and text[:1] not in ("'", '"'):
        return key.lstrip("+"), text
    try:
        override = OverridesParser.create().parse_overrides([word])[0]
    except HydraException:
        raise InputError(
            f"cannot read {word!r}. Write key=value, or key=[a,b] without spaces for a list."
        ) from None
    if override.is_delete():
        return override.key_or_group, DELETE
    if override.is_sweep_override():
        return override.key_or_group, _axis(override, word, multirun)
    return override.key_or_group, normalised(override.value())


def _axis(override: Override, word: str, multirun: bool) -> list[Any]:
    key, _, text = word.partition("=")
    if not multirun or not override.is_discrete_sweep() or text.startswith("glob"):
        raise InputError(f"{word} gives several values. Write {key}=[a,b], or -m {key}=a,b.")
    return normalised(list(override.sweep_iterator(transformer=Transformer.encode)))


def _names(group: str, value: Any) -> list[str]:
    names = value if isinstance(value, list) else [value]
    if group == "sweep" and value is None:
        return []
    if not names or any(name is DELETE or not isinstance(name, str | int) for name in names):
        raise InputError(f"{group} takes the name of an option. `list` shows them.")
    return list(dict.fromkeys(map(str, names)))


def _compose(sweep: str | None, selected: dict[str, list[str]], directories: list[Path]) -> Config:
    entries = {
        group: [entry for name in names for entry in _option(group, name, directories)]
        for group, names in selected.items()
    }
    for group in (*GROUPS, "sweep"):
        catalogue.option_files(group, directories)
    words = [f"{group}=[{','.join(map(_quoted, names))}]" for group, names in selected.items()]
    source = "the config"
    if sweep is not None:
        source = str(path := catalogue.option_file("sweep", sweep, directories))
        read_yaml(path)
        if "@package _global_" not in path.read_text(encoding="utf-8"):
            raise InputError(f"{path} must open with the line `# @package _global_`.")
        words.append(f"sweep={_quoted(sweep)}")
    words.append(f"hydra.searchpath=[{','.join(_quoted(f'file://{p}') for p in directories)}]")
    with _explained(source), _own_hydra():
        composed: Any = OmegaConf.to_container(compose("config", words))
    # Values that a sweep sets in an option would keep it alive after it is deselected.
    for group, names in entries.items():
        composed[group] = {name: composed[group][name] for name in names}
    return {"sweep": sweep, **composed}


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


def _overlay(
    config: Config, saved: Path, selected: dict[str, list[str]], directories: list[Path]
) -> Config:
    changes = read_yaml(saved)
    if "defaults" in changes:
        raise InputError(f"{saved} is a sweep. Keep it in DIR/sweep/ and use --config-dir DIR.")
    for group in set(GROUPS) & set(changes):
        entries = changes.pop(group)
        if not isinstance(entries, dict):
            entries = {name: {} for name in _names(group, entries)}
        if group in selected:
            config[group] = {n: merged(s, entries.get(n, {})) for n, s in config[group].items()}
            continue
        config[group] = {}
        for name, spec in entries.items():
            whole = isinstance(spec, dict) and "_target_" in spec
            base = {} if whole else _option(group, name, directories)
            config[group] |= merged(base, {name: spec or {}})
    return merged(config, changes)


def _option(group: str, name: str, directories: list[Path]) -> Config:
    path = catalogue.option_file(group, name, directories)
    entries = read_yaml(path)
    if not entries or not all(isinstance(s, dict) and "_target_" in s for s in entries.values()):
        raise InputError(f"{path} must hold one named entry: `{name}: {{_target_: module.Class}}`.")
    return entries


def read_yaml(path: Path) -> Config:
    with _explained(str(path)):
        content: Any = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def to_yaml(config: Config) -> str:
    return OmegaConf.to_yaml(OmegaConf.create(config))


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        raise InputError(f"{source}: broken YAML: {' '.join(str(error).split())}") from None
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        if not isinstance(error, HydraException):
            raise InputError(f"cannot read {source}: {error.strerror or error}.") from None
        raise InputError(f"{source}: {_first_paragraph(error)}") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        raise InputError(f"{source}: {_first_paragraph(error)}") from None


def _first_paragraph(error: Exception) -> str:
    return " ".join(str(error).split("Config search path")[0].split())


def option_names(group: str, config_dirs: Sequence[str | Path] = ()) -> list[str]:
    return sorted(catalogue.option_files(group, catalogue.checked_directories(config_dirs)))


def build_option(
    group: str,
    name: str,
    overrides: Sequence[str] = (),
    config_dirs: Sequence[str | Path] = (),
    d: int | None = None,
) -> Any:
    """One kernel, distribution or learner, outside any study."""
    from ksvm_exp.config.single import build_single

    return build_single(compose_config([f"{group}={name}", *overrides], config_dirs), group, d)


def build_classifier(
    name: str, overrides: Sequence[str] = (), config_dirs: Sequence[str | Path] = ()
) -> Any:
    """A learner option as an unfitted scikit-learn classifier."""
    from ksvm_exp.config.single import as_classifier

    return as_classifier(compose_config([f"learner={name}", *overrides], config_dirs))
