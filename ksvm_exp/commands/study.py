"""Run a study, resume it, or say what it would take."""

import time

from ksvm_exp.config.compose import to_yaml
from ksvm_exp.config.flags import take_flag
from ksvm_exp.errors import InputError
from ksvm_exp.study.request import Request, read_request


def main(words: list[str]) -> int:
    words, shown = take_flag(words, "--cfg", "-c")
    request = read_request([word for word in words if word not in ("--dry-run", "--resolve")])
    if unknown := set(shown) - {"job"}:
        raise InputError(f"--cfg {min(unknown)} has nothing to show. Use --cfg job.")
    if shown:
        print(to_yaml(request.config), end="")
    else:
        _run(request, dry_run="--dry-run" in words)
    return 0


def _run(request: Request, dry_run: bool) -> None:
    from ksvm_exp.report import terminal
    from ksvm_exp.report.progress import duration, shown_progress
    from ksvm_exp.study import notices
    from ksvm_exp.study.grid import make_study
    from ksvm_exp.study.terminal import show_forecast, show_plan
    from ksvm_exp.study.workflow import run_and_report

    started = time.monotonic()
    study = make_study(request.config)
    cells, settings = study.cells, study.settings
    show_plan(str(request.config["question"]), study)
    if notice := notices.method_notice(cells, settings):
        terminal.say(notice)
    terminal.warn(notices.early_warnings(cells, settings))
    if dry_run:
        from ksvm_exp.study.dry_run import forecast

        show_forecast(forecast(cells, settings))
        return
    try:
        with shown_progress() as progress:
            completed = run_and_report(request, study, progress, terminal.warn)
    except KeyboardInterrupt as interruption:
        interruption.add_note(f"Run the same command again to resume {study.directory}.")
        raise
    terminal.show_results(completed.analysis)
    where = f"Tables are in {study.directory}"
    if settings.figures:
        where += f"; open {study.directory / 'report.html'}"
    print(f"\n{completed.new_rows:,} new rows in {duration(time.monotonic() - started)}. {where}")
