"""Measure how many samples a learner needs.

usage: python -m ksvm_exp ...

  sweep=rbf_bounded [key=value ...]   run a study, or resume it
  RUN/config.yaml [key=value ...]     repeat a run
  figures [RUN] [eps=.. delta=..]     redo tables, figures and report from stored rows
  compare RUN RUN ... [out=DIR]       several runs in one report
  plan FILE [target=0.1 delta=0.1]    how many rows does my data need?
  mercer KERNEL                       is this a kernel?
  lecture [out=DIR]                   the lecture's pictures
  calibrate                           do the intervals cover known truths?
  list                                sweeps, distributions, kernels, learners and losses

Each command has its own --help. A study takes these keys, among others; a list makes an axis:

  distribution=[margin,ball]  kernel=poly  learner=[svm,knn]  d=[2,8]  eps=[0.1,0.05]  delta=0.01
  kernel.rbf.sigma=0.5  learner.svm.C=inf  distribution.margin.noise=0.1  n.max=8192
  trials=500  precision=0.05  seed=1  n_jobs=4  cluster=tcp://HOST:PORT  out=runs/mine

  regression          distribution=harmonic learner=[kernel_ridge,svr]
  other losses        distribution=logit learner=logistic loss=[log,auc,slope]
  your own table      distribution=table distribution.table.path=data.csv
  follow d            'kernel.rbf.sigma=${pow:${d},0.5}'
  search              'distribution.margin.margin=interval(0.05,0.5)' for the largest N,
                      'learner.svm.C=tag(log,interval(0.1,100))' for the smallest
  add further grids   'also=[{d:[512,2048],trials:100}]'
  focus=true          fit most trials only at the sizes near an answer
  time_limit=600      stop after so many seconds; the same command carries on
  sampler=full        draw all d coordinates, even where the span of the sample would do

It takes these flags:

  --dry-run          estimate time and memory from a short pilot, and write nothing
  --cfg job          print the whole config, with every key
  --config-dir DIR   also look in DIR for options and sweeps
  -m, --multirun     read kernel=rbf,poly as kernel=[rbf,poly]
  --version

Exit status: 0 done, 2 bad input, 1 any other failure, 130 interrupted.
"""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ksvm_exp.errors import InputError, RunError, suggest
from ksvm_exp.interrupts import interruptible
from ksvm_exp.version import __version__

COMMANDS = ("figures", "compare", "plan", "mercer", "lecture", "calibrate", "list")


def main(arguments: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if arguments is None else arguments)
    _prepare_streams()
    try:
        with interruptible():
            return _dispatch(argv)
    except InputError as error:
        return _fail(f"error: {error}", 2)
    except KeyboardInterrupt as interruption:
        return _fail(" ".join(["Interrupted.", *getattr(interruption, "__notes__", [])]), 130)
    except SystemExit as error:  # as when a user's module is a script too
        return _fail(
            f"error: your code called sys.exit({error.code!r}), so nothing was finished.", 1
        )
    except BrokenPipeError:  # as in `... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except MemoryError:
        return _fail("error: out of memory. Try fewer n_jobs, or a smaller problem.", 1)
    except (RunError, OSError) as error:
        return _fail(f"error: {error}", 1)


def _dispatch(argv: list[str]) -> int:
    wants_help = "--help" in argv or "-h" in argv
    if argv[:1] == ["--version"]:
        print(f"ksvm_exp {__version__}")
        return 0
    if argv and argv[0] in COMMANDS:
        command = importlib.import_module(f"ksvm_exp.commands.{argv[0]}")
        if wants_help:
            print(command.__doc__)
            return 0
        return int(command.main(argv[1:]))
    if wants_help or not argv:
        print(__doc__)
        return 0
    if argv[0].isalpha() and not Path(argv[0]).exists():
        raise InputError(f"{argv[0]} is not a command. {suggest(argv[0], COMMANDS)}")
    from ksvm_exp.commands import study

    return study.main(argv)


def _prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # ε and δ must not break a legacy code page
            stream.reconfigure(errors="backslashreplace")


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
