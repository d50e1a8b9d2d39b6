"""Run a study, resume it, or say what it would take."""

import time

from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.flags import take_flag
from ksvm_exp.errors import InputError
from ksvm_exp.study.request import Invocation, read_request


def main(words: list[str]) -> int:
    words, shown = take_flag(words, "--cfg", "-c")
    invocation = read_request([word for word in words if word not in ("--dry-run", "--resolve")])
    if unknown := set(shown) - {"job"}:
        raise InputError(f"--cfg {min(unknown)} has nothing to show. Use --cfg job.")
    if shown:
        print(to_yaml(invocation.config), end="")
    else:
        _run(invocation, dry_run="--dry-run" in words)
    return 0


def _run(invocation: Invocation, dry_run: bool) -> None:
    from ksvm_exp.report import terminal
    from ksvm_exp.report.progress import duration, shown_progress
    from ksvm_exp.study import notices
    from ksvm_exp.study.grid import make_study
    from ksvm_exp.study.halving import CELLS_PER_SEARCH
    from ksvm_exp.study.search import make_searches
    from ksvm_exp.study.terminal import show_forecast, show_plan
    from ksvm_exp.study.workflow import run_and_report

    started = time.monotonic()
    study = make_study(invocation.config)
    settings, searches = study.settings, make_searches(study.searches)
    winners = [search.typical_cell for search in searches]  # stand-ins, until they are known
    cells = study.cells + winners
    show_plan(study, searches)
    if notice := notices.method_notice(cells, settings):
        terminal.say(notice)
    terminal.warn(notices.early_warnings(cells, settings))
    if dry_run:
        from ksvm_exp.study.dry_run import forecast

        show_forecast(forecast(study.cells + CELLS_PER_SEARCH * winners, settings))
        return
    try:
        with shown_progress() as progress:
            completed = run_and_report(invocation, study, progress, terminal.warn)
    except KeyboardInterrupt as interruption:
        interruption.add_note(f"Run the same command again to resume {study.directory}.")
        raise
    terminal.show_results(completed.analysis)
    where = f"Tables are in {study.directory}"
    if settings.figures:
        where += f"; open {study.directory / 'report.html'}"
    print(f"\n{completed.new_rows:,} new rows in {duration(time.monotonic() - started)}. {where}")
