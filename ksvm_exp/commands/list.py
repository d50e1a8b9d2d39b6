"""List the sweeps, distributions, kernels and learners.

usage: python -m ksvm_exp list [--config-dir DIR]
"""

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.config import catalogue
from ksvm_exp.errors import InputError


def main(words: list[str]) -> int:
    arguments = parse_arguments(words, ["--config-dir"])
    if arguments.operands:
        raise InputError(f"list takes only --config-dir DIR, not {arguments.operands[0]}.")
    directories = catalogue.checked_directories(arguments.config_dirs)
    for group in ("sweep", "distribution", "kernel", "learner"):
        print(f"{group}=")
        for name, path in catalogue.option_files(group, directories).items():
            print(f"  {name:<13} {catalogue.describe(path)}")
    return 0
