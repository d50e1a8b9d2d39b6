"""Time and memory of `plan` with its defaults: python benchmarks/plan.py [release] [two] [ROWS ...]

release  1,000 rows, against release 1.1, by turns
two      two learners in one plan of 1,000 rows, against their separate plans
ROWS     a table of so many rows

Without arguments, it runs release, two and 100000. Each table is a CSV file of 20 numbers, two
categories and a label, with missing values and 10% label noise, which makes the trees large.
Memory is the peak sum over the command and its workers. Exits with 1 if a target is missed.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from release import RELEASE_1_1, ROOT, environment_of, released_checkout
from sklearn.datasets import make_classification

TARGETS = {1_000: (30, 2000), 100_000: (300, 2000)}  # rows: seconds, MB
RELEASE_RATIO = 1.1
TWO_LEARNERS = ("logistic", "knn")


def write_table(rows, path):
    X, y = make_classification(rows, 20, n_informative=8, flip_y=0.2, random_state=0)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < 0.02] = np.nan
    frame = pd.DataFrame(X).add_prefix("x")
    frame["region"] = rng.choice(["north", "east", "south", "west"], rows)
    frame["shift"] = rng.choice(["early", "late", "night"], rows)
    frame.assign(label=y).to_csv(path, index=False, float_format="%.5f")


def watch(command, directory, environment):
    """Wall seconds, CPU seconds and peak MB of a command and all that it starts."""
    start, cpu, peak = time.perf_counter(), {}, 0
    process = psutil.Popen(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            cpu.update({member.pid: sum(member.cpu_times()[:2]) for member in family})
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"plan ended with status {process.returncode}")
    return time.perf_counter() - start, sum(cpu.values()), peak / 1e6


def time_plan(checkout, table, *options):
    command = [sys.executable, "-m", "ksvm_exp", "plan", table.name, "target=0.15", *options]
    with tempfile.TemporaryDirectory() as out:
        return watch([*command, f"out={out}"], table.parent, environment_of(checkout))


def report(name, rows, wall, cpu, peak):
    """Print a line of the table, and tell whether its target, if any, is met."""
    met, verdict = True, "none"
    if rows in TARGETS:
        seconds, megabytes = TARGETS[rows]
        met = wall < seconds and peak < megabytes
        verdict = f"{seconds} s and {megabytes} MB: {'met' if met else 'MISSED'}"
    print(f"| {name} | {wall:.1f} | {cpu:.1f} | {peak:.0f} | {verdict} |", flush=True)
    return met


def against_release(table):
    """Each side's faster run counts, as its first may have to compile Python files."""
    with released_checkout(commit=RELEASE_1_1) as release:
        runs = [(time_plan(release, table), time_plan(ROOT, table)) for _ in range(2)]
    before, now = (min(side) for side in zip(*runs, strict=True))
    report("1,000, release 1.1", None, *before)
    met = report("1,000", 1_000, *now)
    wall, cpu = now[0] / before[0], now[1] / before[1]
    verdict = "met" if wall <= RELEASE_RATIO else "MISSED"
    print(f"| over the release | {wall:.2f}× | {cpu:.2f}× | | {RELEASE_RATIO}×: {verdict} |")
    return met and wall <= RELEASE_RATIO


def against_separate_plans(table):
    separate = [time_plan(ROOT, table, f"learner={name}") for name in TWO_LEARNERS]
    together = time_plan(ROOT, table, f"learner={','.join(TWO_LEARNERS)}")
    for name, figures in zip((*TWO_LEARNERS, "both"), (*separate, together), strict=True):
        report(f"1,000, {name}", None, *figures)
    wall, cpu = (together[k] / sum(figures[k] for figures in separate) for k in (0, 1))
    verdict = "met" if wall <= 1 else "MISSED"
    print(f"| both, over separate plans | {wall:.2f}× | {cpu:.2f}× | | 1×: {verdict} |")
    return wall <= 1


COMPARISONS = {"release": against_release, "two": against_separate_plans}


def main(parts):
    print("| Rows | Wall s | CPU s | Peak MB | Target |\n|---|---|---|---|---|")
    met = []
    for part in parts:
        rows = 1_000 if part in COMPARISONS else int(part)
        with tempfile.TemporaryDirectory() as directory:
            table = Path(directory, "table.csv")
            write_table(rows, table)
            if part in COMPARISONS:
                met.append(COMPARISONS[part](table))
            else:
                met.append(report(f"{rows:,}", rows, *time_plan(ROOT, table)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["release", "two", "100000"]))
