"""Draw the lecture's seven pictures from real fits, as PNG and PDF.

usage: python -m ksvm_exp lecture [out=DIR]

  out=DIR    where they go (default: runs/lecture)
"""

import tempfile
from pathlib import Path

from ksvm_exp.commands.arguments import parse_arguments
from ksvm_exp.errors import InputError, RunError


def main(argv: list[str]) -> int:
    arguments = parse_arguments(argv, ("out",))
    if arguments.operands or arguments.config_dirs:
        word = (arguments.operands or ["--config-dir"])[0]
        raise InputError(f"lecture takes only out=DIR, not {word}.")
    out = arguments.options.get("out", "runs/lecture")
    if not out:
        raise InputError("out is empty. Write out=DIR, such as out=runs/lecture.")
    directory = Path(out).expanduser()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise InputError(
            f"out={out} is not a directory that can be written ({error.strerror}). Choose another."
        ) from None

    print("Fitting and drawing the lecture's pictures ...", flush=True)
    from ksvm_exp.lecture import draw_lecture

    try:
        paths = draw_lecture(directory)
    except OSError as error:
        raise RunError(f"the pictures could not be written to {out}: {error}") from None
    print(*paths, sep="\n")
    return 0
