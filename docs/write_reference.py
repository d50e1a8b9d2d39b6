"""Write the reference pages of the manual from the code and from conf/."""

import importlib
import inspect
import re
from pathlib import Path

from ksvm_exp import cli
from ksvm_exp.report.text.columns import COLUMNS, KEY_COLUMNS, TITLES

CONF = Path(__file__).parents[1] / "conf"
PUBLIC_MODULES = ["ksvm_exp"] + [
    f"ksvm_exp.{name}" for name in ("distributions", "kernels", "learners", "losses", "svm")
]
CLASS_OPTIONS = [":members:", ":undoc-members:", ":special-members: __call__", ":show-inheritance:"]
RESULT_CLASSES = [
    "ksvm_exp.study.results.Results",
    "ksvm_exp.planning.result.Plan",
    "ksvm_exp.kernels.mercer.MercerResult",
    "ksvm_exp.kernels.mercer.Witness",
    "ksvm_exp.kernels.spectrum.Spectrum",
]


def write_reference(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    pages = {
        "api.rst": api(),
        "commands.md": commands(),
        "options.md": options(),
        "columns.md": columns(),
    }
    for name, blocks in pages.items():
        (directory / name).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def api() -> list[str]:
    blocks = [heading("Python API", "=")]
    for name in PUBLIC_MODULES:
        module = importlib.import_module(name)
        blocks.append(heading(name, "-"))
        for member in module.__all__:
            found = getattr(module, member)
            if inspect.isclass(found):
                blocks.append("\n   ".join([f".. autoclass:: {name}.{member}", *CLASS_OPTIONS]))
            elif inspect.isfunction(found):
                blocks.append(f".. autofunction:: {name}.{member}")
            else:
                blocks.append(f".. py:data:: {name}.{member}\n   :value: {found!r}")
    blocks.append(heading("Results", "-"))
    return blocks + [f".. autoclass:: {name}()\n   :members:" for name in RESULT_CLASSES]


def commands() -> list[str]:
    blocks = ["# Commands", "This is what `--help` prints.", f"```text\n{cli.__doc__}```"]
    for name in cli.COMMANDS:
        command = importlib.import_module(f"ksvm_exp.commands.{name}")
        blocks += [f"## {name}", f"```text\n{command.__doc__}```"]
    return blocks


def options() -> list[str]:
    blocks = [
        "# Defaults and options",
        "These are the shipped files. [Config](../config.md) says what each key means.",
        "## Every key",
        yaml_block(CONF / "config.yaml"),
    ]
    for group in ("distribution", "kernel", "learner", "sweep"):
        blocks.append(f"## {group.capitalize()}s")
        for path in sorted(CONF.glob(f"{group}/*.yaml")):
            blocks += [f"### {group}={path.stem}", yaml_block(path)]
    return blocks


def columns() -> list[str]:
    blocks = [
        "# Columns of the tables",
        "A study's tables start with these columns, and with one for each parameter that varies.",
        table(KEY_COLUMNS),
    ]
    for name, meanings in COLUMNS.items():
        blocks += [f"## {name}", f"{TITLES[name]}.", table(meanings)]
    return blocks


def heading(text: str, line: str) -> str:
    return f"{text}\n{line * len(text)}"


def yaml_block(path: Path) -> str:
    return f"```yaml\n{path.read_text(encoding='utf-8')}```"


def table(meanings: dict[str, str]) -> str:
    rows = [f"| `{name}` | {as_markdown(meaning)} |" for name, meaning in meanings.items()]
    return "\n".join(["| Column | Meaning |", "|---|---|", *rows])


def as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_$|<\[\]])", r"\\\1", text)
