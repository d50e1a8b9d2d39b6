"""Read the words of a study's command line into a composed config."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ksvm_exp.config.catalogue import checked_directories
from ksvm_exp.config.compose import compose_config
from ksvm_exp.config.flags import take_flag
from ksvm_exp.config.overrides import Config
from ksvm_exp.errors import InputError

_MULTIRUN = ("-m", "--multirun")


@dataclass(frozen=True)
class Invocation:
    """A study as it was asked for."""

    words: list[str]
    config: Config
    config_dirs: list[Path]


def read_request(words: Sequence[str], keywords: Mapping[str, Any] | None = None) -> Invocation:
    """Compose the config of a command line, or of the words and keywords of `run`."""
    rest, named = take_flag(words, "--config-dir", "-cd")
    config_dirs = checked_directories(named)
    overrides: list[str] = []
    saved = None
    for word in rest:
        if word in _MULTIRUN:
            continue
        if word.startswith("-"):
            raise InputError(f"{word} is not an option. `--help` lists them.")
        # Path would raise on a word too long to be a file's name.
        if os.path.isfile(word) or ("=" not in word and word.endswith((".yaml", ".yml"))):  # noqa: PTH113
            if saved is not None:
                raise InputError(f"give one config file, not both {saved} and {word}.")
            saved = Path(word).expanduser()
        elif "=" in word or word.startswith("~"):
            overrides.append(word)
        else:
            hint = "`--help` shows what to type."
            if os.path.isdir(word):  # noqa: PTH112
                hint = f"To repeat that run, give {Path(word, 'config.yaml')}."
            raise InputError(f"{word} is not key=value. {hint}")
    if saved is not None:
        config_dirs += [path for path in _directories_of(saved) if path not in config_dirs]
    multirun = any(word in _MULTIRUN for word in rest)
    config = compose_config(overrides, config_dirs, saved, multirun, keywords)
    return Invocation(list(words), config, config_dirs)


def _directories_of(saved: Path) -> list[Path]:
    """The config directories that a stored run used, where its user's modules may be."""
    from ksvm_exp.store.manifest import readable_fields

    used = readable_fields(saved.parent).get("config_dirs", [])
    return [Path(path) for path in used if Path(path).is_dir()]
