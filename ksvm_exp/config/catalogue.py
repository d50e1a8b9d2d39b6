"""The option files of conf/ and of the user's config directories."""

from collections.abc import Sequence
from pathlib import Path

from ksvm_exp.errors import InputError, suggest

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; a checkout has it beside the package.
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def checked_directories(config_dirs: Sequence[str | Path]) -> list[Path]:
    for directory in config_dirs:
        if not Path(directory).expanduser().is_dir():
            raise InputError(f"--config-dir {directory} is not a directory.")
    return list(dict.fromkeys(Path(path).expanduser().resolve() for path in config_dirs))


def option_files(group: str, directories: Sequence[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for directory in dict.fromkeys([BUILT_IN, *directories]):
        for path in sorted((directory / group).glob("*.yaml")):
            # Hydra would silently take the first of the two.
            if path.stem in files:
                raise InputError(f"{path} has the same name as {files[path.stem]}. Rename it.")
            files[path.stem] = path
    return files


def option_file(group: str, name: str, directories: Sequence[Path]) -> Path:
    files = option_files(group, directories)
    if name not in files:
        if any((directory / group / f"{name}.yml").exists() for directory in directories):
            raise InputError(f"{group}={name}: Hydra reads only .yaml. Rename {name}.yml.")
        raise InputError(f"{group}={name} does not exist. {suggest(name, files)}")
    return files[name]


def describe(path: Path) -> str:
    """A sweep's question, or an option's opening comment."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    questions = [line.partition(":")[2] for line in lines if line.startswith("question:")]
    comments = [line[1:] for line in lines[:2] if line.startswith("#") and "@package" not in line]
    return next(iter(questions + comments), "").strip().strip("\"'")
