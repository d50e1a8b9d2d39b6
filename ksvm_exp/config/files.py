"""Find, read and write YAML files, and have Hydra compose a sweep with what it inherits."""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import GrammarParseError, OmegaConfBaseException

from ksvm_exp.config.overrides import GROUPS, Override, hydra_refusal, read_override
from ksvm_exp.config.tree import Config, as_text, dotted, leaves, object_refs
from ksvm_exp.errors import InputError, suggest

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; a checkout has it beside the package.
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

_HEADER = re.compile(r"\s*#\s*@package\s+_global_")
_MOST_VALUES, _MOST_LEVELS = 50_000, 40  # in one YAML file, with its aliases written out


def checked_directories(config_dirs: Sequence[str | Path]) -> list[Path]:
    """The user's config directories as absolute paths, each once.

    It refuses two options of one name, and any option's file on which Hydra would hang.
    """
    for directory in config_dirs:
        if not Path(directory).expanduser().is_dir():
            raise InputError(f"--config-dir {directory} is not a directory.")
    directories = list(dict.fromkeys(Path(path).expanduser().resolve() for path in config_dirs))
    for group in (*GROUPS, "sweep"):
        for path in option_files(group, directories).values():
            if not path.is_relative_to(BUILT_IN):
                with suppress(yaml.YAMLError, UnicodeDecodeError, OSError):  # said if it is used
                    _check_size(path)
    return directories


def option_files(group: str, directories: Sequence[Path]) -> dict[str, Path]:
    """The files of a group's options by name, from conf/ and from the user's directories."""
    files: dict[str, Path] = {}
    for directory in dict.fromkeys([BUILT_IN, *directories]):
        for path in sorted((directory / group).glob("*.yaml")):
            # Hydra would silently take the first of the two.
            if path.stem in files:
                raise InputError(f"{path} has the same name as {files[path.stem]}. Rename it.")
            files[path.stem] = path
    return files


def option_names(group: str, config_dirs: Sequence[str | Path] = ()) -> list[str]:
    """The names of a group's options, the user's included."""
    return sorted(option_files(group, checked_directories(config_dirs)))


def option_file(group: str, name: str, directories: Sequence[Path]) -> Path:
    """The file of one option, or a refusal that offers the nearest name."""
    files = option_files(group, directories)
    if name not in files:
        if any((directory / group / f"{name}.yml").exists() for directory in directories):
            raise InputError(f"{group}={name}: Hydra reads only .yaml. Rename {name}.yml.")
        raise InputError(f"{group}={name} does not exist. {suggest(name, files)}")
    return files[name]


def summary_of(path: Path) -> str:
    """A sweep's question, or an option's opening comment."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    questions = [line.partition(":")[2] for line in lines if line.startswith("question:")]
    comments = [line[1:] for line in lines[:2] if line.startswith("#") and "@package" not in line]
    return next(iter(questions + comments), "").strip().strip("\"'")


def read_yaml(path: Path) -> Config:
    """The mapping in a file, with its interpolations left as text."""
    with explained(str(path)):
        _check_size(path)
        content: Any = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def _check_size(path: Path) -> None:
    """Refuse a file that is too deep or too large, counting each alias as what it stands for."""
    values = 0
    anchored: dict[str, int] = {}  # the number of values under each anchor
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor and first value
    with path.open(encoding="utf-8") as file:
        for event in yaml.parse(file):
            if isinstance(event, yaml.AliasEvent):
                if any(anchor == event.anchor for anchor, _ in opened):
                    raise InputError(f"{path}: the alias *{event.anchor} is inside its own anchor.")
                values += anchored.get(str(event.anchor), 1)
            elif isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, values))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, first = opened.pop()
                values += 1
                anchored[str(anchor)] = values - first
            else:
                values += 1
            if values > _MOST_VALUES or len(opened) > _MOST_LEVELS:
                raise InputError(
                    f"{path} is too large for a config: the limits are {_MOST_VALUES:,} values, "
                    f"with aliases written out, and {_MOST_LEVELS} levels of nesting."
                )


def to_yaml(config: Config) -> str:
    """A config as the text of its config.yaml, which opens by naming what it cannot hold."""
    lines = []
    if missing := dict.fromkeys(object_refs(config)):
        lines.append("# This file lacks the following, which came from a notebook or a script.")
        lines.append("# To repeat the run, give them to run() again, or move them into a module.")
        lines += [f"#   {' '.join(text.split())}" for text in missing]
    lines.append(OmegaConf.to_yaml(OmegaConf.create(as_text(config))))
    return "\n".join(lines)


@contextmanager
def explained(source: str) -> Iterator[None]:
    """Turn the errors of YAML, Hydra and OmegaConf into an InputError that names `source`."""
    try:
        yield
    except InputError:
        raise
    except yaml.YAMLError as error:
        raise InputError(f"{source}: broken YAML: {' '.join(str(error).split())}") from None
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        if isinstance(error, GrammarParseError):
            raise InputError(
                f"{source}: cannot read the ${{...}} in {error.full_key or 'a value'}. Write "
                "${KEY} to follow a key, or \\${ for the two characters themselves."
            ) from None
        # Hydra and OmegaConf append lines about their own state.
        cause = str(error).split("Config search path")[0].split("full_key:")[0]
        cause = cause.removeprefix("ValueError raised while resolving interpolation:")
        raise InputError(f"{source}: {' '.join(cause.split())}") from None
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}.") from None


class ConfigFile(NamedTuple):
    """A sweep, a file that it inherits, or a config given by its path."""

    content: Config
    defaults: list[str]  # the files and groups that its defaults list names
    params: list[Override]  # from its hydra.sweeper.params


def read_config_file(path: Path, directories: Sequence[Path]) -> ConfigFile:
    """Read a sweep or a config. Of Hydra's settings, only the sweeper's axes are accepted."""
    content = read_yaml(path)
    entries = content.get("defaults") or []
    if not isinstance(entries, list):
        raise InputError(f"{path}: defaults must be a list, with a dash before each entry.")
    defaults = [str(min(entry, default="") if type(entry) is dict else entry) for entry in entries]
    for name in defaults:
        if found := re.search(r"\bhydra/\w+", name):
            raise hydra_refusal(found[0], f"{path}: ")
    params = []
    for key_path, value in leaves({"hydra": content.pop("hydra", None) or {}}):
        key = dotted(key_path)
        swept = key.removeprefix("hydra.sweeper.params.")
        if swept not in (key, "sweep", "also"):
            text = f"{swept}={_as_typed(value)}"
            params.append(read_override(text, True, lambda group: option_files(group, directories)))
        elif (key, value) != ("hydra.mode", "MULTIRUN"):
            raise hydra_refusal(key, f"{path}: ")
    return ConfigFile(content, defaults, params)


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    return "null" if value is None else str(value)


def sweep_files(sweep: str, directories: Sequence[Path]) -> list[ConfigFile]:
    """A sweep's file and those that it inherits, in the order in which they take effect."""
    path = option_file("sweep", sweep, directories)
    own = read_config_file(path, directories)
    _check_header(path)
    if all(name == "_self_" or name.endswith(GROUPS) for name in own.defaults):
        return [own]
    with explained(str(path)), _own_hydra():
        loader = GlobalHydra.instance().config_loader()
        overrides = _hydra_overrides(sweep, directories)
        defaults = loader.compute_defaults_list("config", overrides, RunMode.RUN).defaults
    files = []
    for default in defaults:
        name = str(default.config_path)
        if name != "config" and name.partition("/")[0] not in ("hydra", *GROUPS):
            file_name = name.removesuffix(".yaml") + ".yaml"
            paths = (directory / file_name for directory in [BUILT_IN, *directories])
            files.append(read_config_file(next(filter(Path.is_file, paths)), directories))
    return files


def _check_header(path: Path) -> None:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    opening = itertools.takewhile(lambda line: line.strip()[:1] in ("", "#"), lines)
    if not any(map(_HEADER.match, opening)):
        raise InputError(f"{path} must open with the line `# @package _global_`, above any key.")


def compose_files(sweep: str | None, emptied: list[str], directories: Sequence[Path]) -> Config:
    """The defaults and the sweep, with no option file for the `emptied` groups."""
    source = str(option_file("sweep", sweep, directories)) if sweep else "the config"
    overrides = [f"{group}=[]" for group in emptied] + _hydra_overrides(sweep, directories)
    with explained(source), _own_hydra():
        composed: Any = OmegaConf.to_container(compose("config", overrides))
    return {"sweep": sweep} | composed


def _hydra_overrides(sweep: str | None, directories: Sequence[Path]) -> list[str]:
    paths = ",".join(_quoted(f"file://{path}") for path in directories)
    # Hydra itself would miss the sweep's header after a comment or a byte-order mark.
    return [*([f"sweep@_global_={_quoted(sweep)}"] if sweep else []), f"hydra.searchpath=[{paths}]"]


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Initialise Hydra for conf/, and afterwards restore the calling program's own Hydra."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            initialize_config_dir(str(BUILT_IN), version_base="1.3"),
        ):
            yield
    finally:
        GlobalHydra.instance().hydra = theirs
