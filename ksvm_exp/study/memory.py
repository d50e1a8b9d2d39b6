"""Refuse, before any work, a study that cannot fit in memory."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from ksvm_exp.analysis.evidence import RESAMPLES
from ksvm_exp.analysis.measured import is_split
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Mapped
from ksvm_exp.losses import TEST_BLOCK
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import limit_fits
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.span import has_profile, span_size
from ksvm_exp.trial.splitting import POPULATION, has_shortcut
from ksvm_exp.workers import worker_count

MOST_CELLS = 10_000
MOST_TEST_POINTS = 10**9
_PROCESS_BYTES = 300e6  # Python with its libraries loaded
_ROW_BYTES = 500  # one stored row, in all the forms that analysis holds at once
_ANSWER_BYTES = 4000 + 16 * RESAMPLES
_SOLVER_BYTES_PER_POINT = 400


def machine_memory() -> float:
    """Physical memory, or a container's lower limit."""
    total = float(psutil.virtual_memory().total)
    try:
        return min(total, float(Path("/sys/fs/cgroup/memory.max").read_text(encoding="utf-8")))
    except (OSError, ValueError):
        return total


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size < 1e15 else f"{size / 1e9:.1e} GB"


def table_memory(cells: int, settings: Settings) -> float:
    trials = max(settings.trials, settings.max_trials if settings.precision else 0)
    rungs, answers = settings.ladder.most_rungs, len(settings.eps) * len(settings.delta)
    rows = rungs * (trials + len(settings.eps)) * _ROW_BYTES + trials * RESAMPLES
    return _PROCESS_BYTES + cells * float(rows + answers * _ANSWER_BYTES)


def worker_memory(cell: Cell, top: int) -> float:
    """One worker's peak on a ladder that reaches `top`."""
    info, settings, learner = cell.info, cell.settings, cell.problem.learner
    d, top = cell.problem.distribution.d, min(top, info.cut_at or top)
    n = max(top, limit_fits(info, settings)[0])
    width = float(min(d, span_size(n)) if info.in_span else d)
    if isinstance(learner.kernel, Mapped):
        width += min(learner.kernel.n_features(d) or 0, 10**30)
    # A sample is drawn in blocks, joined, and copied once by the solver.
    size = 3 * 8 * width * (max(n, 64) + (0 if info.exact else TEST_BLOCK))
    size += n * _SOLVER_BYTES_PER_POINT + learner.extra_memory(n)
    if info.stepwise or (info.linear and not learner.takes_kernel):
        size += 2 * 8 * width**2  # rules are evaluated on every unit vector
    if is_split(info, min(settings.delta)) and not has_shortcut(cell.problem):
        size += 3 * 8 * POPULATION * top * (d + 1.0)
    return _PROCESS_BYTES + size


def check_grid(cells: int, settings: Settings) -> None:
    needed, available = table_memory(cells, settings), machine_memory()
    if needed > available or cells > MOST_CELLS:
        trials = "max_trials" if settings.precision else "trials"
        raise InputError(
            f"this study is too large: {cells:,} cells (the limit is {MOST_CELLS:,}) of up to "
            f"{settings.ladder.most_rungs:,} rungs need about {gigabytes(needed)} of memory for "
            f"their rows, and this machine has {gigabytes(available)}. Sweep fewer values, lower "
            f"{trials} or n.max, or raise n.ratio."
        )
    if (settings.test_size or 0) > MOST_TEST_POINTS:
        raise InputError(f"test_size must be at most {MOST_TEST_POINTS:,}. Try test_size=auto.")


def check_memory(cells: Sequence[Cell], settings: Settings) -> None:
    for cell in cells:
        if cell.problem.test_size and cell.problem.test_size.least > MOST_TEST_POINTS:
            raise InputError(
                f"eps={min(cell.settings.eps)} would need over {MOST_TEST_POINTS:,} test points a "
                "trial. Use a larger eps, or a cell whose risk is exact."
            )
    largest = max(cells, key=lambda cell: worker_memory(cell, cell.settings.ladder.top))
    ladder = largest.settings.ladder
    # A cluster's workers are taken to be no smaller than this machine.
    workers = 1 if settings.cluster else worker_count(settings.n_jobs)
    each = worker_memory(largest, ladder.top)
    needed, available = workers * each + table_memory(len(cells), settings), machine_memory()
    if needed > available:
        size_key = "n.values" if ladder.values else "n.max"
        advice = ""
        if has_profile(largest.problem.distribution) and not largest.info.in_span:
            advice = " Any d fits with sampler=auto, learner=svm and a rotation_invariant kernel."
        raise InputError(
            f"this study is too large: with N up to {ladder.top:,} at "
            f"d={largest.info.labels['d']:,}, {workers} worker(s) need about {gigabytes(needed)} "
            f"of memory, and this machine has {gigabytes(available)}. "
            f"Lower {size_key}, d or n_jobs.{advice}"
        )
