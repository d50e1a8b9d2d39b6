"""What the user should hear before a study starts."""

from collections.abc import Iterator, Sequence

from ksvm_exp.analysis.cautions import too_few_trials
from ksvm_exp.analysis.measured import is_split
from ksvm_exp.analysis.plain import trials_needed
from ksvm_exp.analysis.splitting import LARGEST_SPLIT_DELTA
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import CLIMBS
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.splitting import expected_fits, has_shortcut


def method_notice(cells: Sequence[Cell], settings: Settings) -> str | None:
    split = _split_cells(cells)
    if not split:
        return None
    return (
        f"For δ ≤ {LARGEST_SPLIT_DELTA:g} the run switches to subset simulation (method: "
        f"splitting) in the {len(split)} cell(s) whose risk is exact."
    )


def early_warnings(cells: Sequence[Cell], settings: Settings) -> Iterator[str]:
    yield from dict.fromkeys(warning for cell in cells for warning in _too_few_trials(cell))
    slow = [
        cell
        for cell in _split_cells(cells)
        if not (cell.problem.learner.fits_batches or has_shortcut(cell.problem))
    ]
    if slow:
        fits = CLIMBS * expected_fits(min(min(cell.settings.delta) for cell in slow))
        yield (
            f"Subset simulation makes {fits:,} fits a rung, and {len(slow)} cell(s) fit them one "
            "at a time. That can take hours; --dry-run estimates it."
        )


def _split_cells(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if is_split(cell.info, min(cell.settings.delta))]


def _too_few_trials(cell: Cell) -> Iterator[str]:
    settings = cell.settings
    most = max(settings.trials, settings.max_trials if settings.precision else 0)
    for delta in settings.delta:
        if most < trials_needed(delta) and not is_split(cell.info, delta):
            inexact = " Subset simulation is no help where the risk is not exact."
            yield too_few_trials(delta, most) + (inexact if delta <= LARGEST_SPLIT_DELTA else "")
