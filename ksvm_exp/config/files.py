"""Read and write a config's YAML, and put what goes wrong in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ksvm_exp.config.given import as_text, given_in
from ksvm_exp.config.overrides import Config
from ksvm_exp.errors import InputError


def read_yaml(path: Path) -> Config:
    """The mapping in a file, with its interpolations left as text."""
    with explained(str(path)):
        content: Any = OmegaConf.to_container(OmegaConf.load(path))
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def to_yaml(config: Config) -> str:
    """A config as the text of its config.yaml, which opens by naming what it cannot hold."""
    lines = []
    if missing := dict.fromkeys(given_in(config)):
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
        cause = str(error).split("Config search path")[0].split("full_key:")[0]
        cause = cause.removeprefix("ValueError raised while resolving interpolation:")
        raise InputError(f"{source}: {' '.join(cause.split())}") from None
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}.") from None
