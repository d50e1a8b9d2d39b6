"""List the sweeps, distributions, kernels, learners and losses.

usage: python -m ksvm_exp list [--config-dir DIR]
"""

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.config.files import checked_directories, option_files, summary_of
from ksvm_exp.errors import InputError
from ksvm_exp.scorers import SCORERS


def main(argv: list[str]) -> int:
    arguments = parse_arguments(argv, ["--config-dir"])
    if arguments.operands:
        raise InputError(f"list takes only --config-dir DIR, not {arguments.operands[0]}.")
    directories = checked_directories(arguments.config_dirs)
    for group in ("sweep", "distribution", "kernel", "learner"):
        print(f"{group}=")
        for name, path in option_files(group, directories).items():
            print(f"  {name:<15} {summary_of(path)}")
    print("loss=")
    print(f"  {'auto':<16}The distribution's own loss")
    for scorer in SCORERS.values():
        if scorer.in_studies:
            print(f"  {scorer.name:<16}{scorer.words[:1].upper()}{scorer.words[1:]}")
    return 0
