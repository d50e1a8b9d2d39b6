"""Run a study, resume it, or say what it would take."""

import time

from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.overrides import take_flag
from ksvm_exp.config.study import StudyConfig, read_config
from ksvm_exp.errors import InputError


def main(argv: list[str]) -> int:
    argv, shown = take_flag(argv, "--cfg", "-c")
    config = read_config([text for text in argv if text not in ("--dry-run", "--resolve")])
    if unknown := set(shown) - {"job"}:
        raise InputError(f"--cfg {min(unknown)} has nothing to show. Use --cfg job.")
    if shown:
        print(to_yaml(config.written), end="")
    else:
        _run(config, dry_run="--dry-run" in argv)
    return 0


def _run(config: StudyConfig, dry_run: bool) -> None:
    from ksvm_exp.parallel.progress import duration, progress_bar
    from ksvm_exp.report import terminal
    from ksvm_exp.study.dry_run import forecast
    from ksvm_exp.study.expand import make_study
    from ksvm_exp.study.terminal import show_forecast, show_plan
    from ksvm_exp.study.workflow import run_and_report

    started = time.monotonic()
    study = make_study(config)
    show_plan(study)
    if dry_run:
        with progress_bar(True) as progress:
            estimate = forecast(study, progress)
        show_forecast(estimate)
        return
    try:
        with progress_bar(True) as progress:
            analysis, new_rows = run_and_report(study, progress, terminal.warn)
    except KeyboardInterrupt as interruption:
        interruption.add_note(f"Run the same command again to resume {study.directory}.")
        raise
    terminal.show_results(analysis)
    where = f"Tables are in {study.directory}"
    if config.run.figures:
        where += f"; open {study.directory / 'report.html'}"
    print(f"\n{new_rows:,} new rows in {duration(time.monotonic() - started)}. {where}")
