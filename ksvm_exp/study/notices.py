"""What the user should hear before a study starts."""

from collections.abc import Iterator, Sequence

from ksvm_exp.analysis.cautions import too_few_trials
from ksvm_exp.analysis.measured import is_split
from ksvm_exp.analysis.plain import trials_needed
from ksvm_exp.analysis.splitting import LARGEST_SPLIT_DELTA
from ksvm_exp.study.cells import Cell
from ksvm_exp.study.schedule import CLIMBS
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.splitting import expected_fits, is_batched


def method_notice(cells: Sequence[Cell], settings: Settings) -> str | None:
    exact = sum(is_split(cell.info, min(settings.delta)) for cell in cells)
    if not exact:
        return None
    return (
        f"For δ ≤ {LARGEST_SPLIT_DELTA:g} the run switches to subset simulation (method: "
        f"splitting) in the {exact} cell(s) whose risk is exact."
    )


def early_warnings(cells: Sequence[Cell], settings: Settings) -> Iterator[str]:
    most = max(settings.trials, settings.max_trials if settings.precision else 0)
    for delta in settings.delta:
        if most < trials_needed(delta) and not all(is_split(cell.info, delta) for cell in cells):
            inexact = " Subset simulation is no help where the risk is not exact."
            yield too_few_trials(delta, most) + (inexact if delta <= LARGEST_SPLIT_DELTA else "")
    split = [cell for cell in cells if is_split(cell.info, min(settings.delta))]
    if slow := sum(not is_batched(cell.problem.learner) for cell in split):
        yield (
            f"Subset simulation makes {CLIMBS * expected_fits(min(settings.delta)):,} fits a rung, "
            f"and {slow} cell(s) fit them one at a time, as only the native linear SVM is batched. "
            "That can take hours; --dry-run estimates it."
        )
