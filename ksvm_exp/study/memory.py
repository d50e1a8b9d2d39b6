"""Refuse, before any work, a study that cannot fit in memory."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from ksvm_exp.analysis.cell_results import is_split
from ksvm_exp.analysis.tail import RESAMPLES
from ksvm_exp.config.settings import CellSettings, RunSettings
from ksvm_exp.errors import InputError
from ksvm_exp.kernels import Mapped
from ksvm_exp.losses import TEST_BLOCK
from ksvm_exp.parallel.pool import worker_count
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import limit_fits
from ksvm_exp.trial.span import has_profile, span_size
from ksvm_exp.trial.splitting import POPULATION, has_shortcut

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


def table_memory(cells: Sequence[Cell]) -> float:
    """The main process's peak, with the rows and answers of these cells."""
    return _PROCESS_BYTES + sum(_cell_bytes(cell.settings) for cell in cells)


def _cell_bytes(settings: CellSettings) -> float:
    trials = settings.most_trials
    rungs, answers = settings.ladder.most_rungs, len(settings.eps) * len(settings.delta)
    rows = rungs * (trials + len(settings.eps)) * _ROW_BYTES + trials * RESAMPLES
    return float(rows + answers * _ANSWER_BYTES)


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


def check_grid(cells: int, settings: CellSettings) -> None:
    """Refuse so many cells with these settings, before they are built, if their rows won't fit."""
    needed, available = _PROCESS_BYTES + cells * _cell_bytes(settings), machine_memory()
    if needed > available:
        trials = "max_trials" if settings.precision else "trials"
        raise InputError(
            f"this study is too large: {cells:,} cells of up to {settings.ladder.most_rungs:,} "
            f"rungs need about {gigabytes(needed)} of memory for "
            f"their rows, and this machine has {gigabytes(available)}. Sweep fewer values, lower "
            f"{trials} or n.max, or raise n.ratio."
        )


def check_memory(cells: Sequence[Cell], run: RunSettings) -> None:
    """Refuse cells whose rows, with the largest one's samples in every worker, won't fit."""
    largest = max(cells, key=lambda cell: worker_memory(cell, cell.settings.ladder.top))
    ladder = largest.settings.ladder
    # A cluster's workers are taken to be no smaller than this machine.
    workers = 1 if run.cluster else worker_count(run.n_jobs)
    each = worker_memory(largest, ladder.top)
    needed, available = workers * each + table_memory(cells), machine_memory()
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
