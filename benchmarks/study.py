"""Time whole studies through the command line, and print Markdown tables.

usage: python benchmarks/study.py [flagship] [studies] [span] [workers] [libsvm] [scaling]

Run it with nothing else running. Memory is the peak over time of the sum over all processes.
"""

import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
from release import ROOT, environment_of, released_checkout

from ksvm_exp.config.study import read_config
from ksvm_exp.learners import SVM
from ksvm_exp.parallel.jobs import one_thread
from ksvm_exp.study.expand import make_study
from ksvm_exp.trial.tasks import run_trial

FLAGSHIP = "sweep=rbf_bounded n_jobs=2"
UP_TO_128 = f"{FLAGSHIP} d=[2,8,32,128]"
SHORTER = f"{UP_TO_128} eps=[0.2,0.14,0.1]"
ONE_RUNG = "distribution=ball d=5 n_jobs=2 figures=false"


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float
    answers: pd.DataFrame


def timed(words: str, checkout: Path = ROOT) -> Timing:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "ksvm_exp", *words.split(), f"out={out}"]
        start, peak, cpu = time.perf_counter(), 0, {}
        process = psutil.Popen(
            command,
            cwd=out,
            env=environment_of(checkout),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.Error):  # a process may end while it is being read
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            time.sleep(0.2)
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"failed: {words}")
        return Timing(seconds, sum(cpu.values()), peak / 1e6, pd.read_csv(f"{out}/complexity.csv"))


def row(name: str, timing: Timing, note: str = "") -> Timing:
    print(f"| {name} | {timing.seconds:.0f} s | {timing.megabytes:,.0f} MB | {note} |", flush=True)
    return timing


def growth(name: str, larger: Timing, base: Timing) -> None:
    ratios = larger.seconds / base.seconds, larger.megabytes / base.megabytes
    row(name, larger, "{:.1f}× the time, {:.2f}× the memory".format(*ratios))


def flagship() -> None:
    with released_checkout() as release:
        timed("sweep=smoke figures=false", release)  # compiles its solver
        old = timed(FLAGSHIP, release)
    row("flagship of release 1.0", old, f"{old.cpu_seconds:.0f} s of CPU; {resolved(old)}")
    new = timed(FLAGSHIP)
    ratio = f"{new.cpu_seconds / old.cpu_seconds:.2f}× the CPU time (target 1.5×, and 1,200 MB)"
    row("flagship", new, f"{ratio}; {resolved(new)}")


def studies() -> None:
    for sweep in ("worst_case", "double_descent", "spectrum", "svr_ridge"):
        timing = timed(f"sweep={sweep} n_jobs=2")
        row(f"`{sweep}`", timing, resolved(timing))


def resolved(timing: Timing) -> str:
    count = (timing.answers["status"] == "resolved").sum()
    return f"{count} of {len(timing.answers)} rows resolved"


def span() -> None:
    """One trial on one thread. Memory is the peak of what the trial itself allocates."""
    for name in ("margin", "radial"):
        (seconds, megabytes), (huge_seconds, huge_megabytes) = (
            one_trial([f"distribution={name}", f"d={d}", "n.max=128"]) for d in (256, 10**6)
        )
        print(
            f"| a trial on `{name}` to N = 128, d = 10⁶ | {1000 * huge_seconds:.0f} ms | "
            f"{huge_megabytes:.0f} MB | {huge_seconds / seconds:.2f}× the time of d = 256 (target "
            f"1.5×), {huge_megabytes / megabytes:.2f}× the memory (1×) |"
        )


def one_trial(words: list[str]) -> tuple[float, float]:
    (cell,) = make_study(read_config(words)).cells
    times = []
    with one_thread():
        for trial in range(30):
            start = time.process_time()
            run_trial(cell.problem, trial, cell.settings.ladder.rungs)
            times.append(time.process_time() - start)
    tracemalloc.start()
    run_trial(cell.problem, 0, cell.settings.ladder.rungs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return statistics.median(times), peak / 1e6


def workers() -> None:
    two = row("ε ≥ 0.1, two workers", timed(SHORTER))
    one = timed(f"{SHORTER} n_jobs=1")
    same = "the same" if one.answers.equals(two.answers) else "a DIFFERENT"
    row("one worker", one, f"two are {one.seconds / two.seconds:.2f}× as fast; {same} table")


def libsvm() -> None:
    """A fifth of the trials, to keep SVC's turn to minutes."""
    native = row("d ≤ 128, 40 trials", timed(f"{UP_TO_128} trials=40"))
    svc = timed(f"{UP_TO_128} trials=40 learner.svm.solver=libsvm")
    apart = (svc.answers["n_star"] / native.answers["n_star"] - 1).abs().max()
    note = f"{svc.seconds / native.seconds:.1f}× the time; N differs by at most {apart:.1%}"
    row("with `solver=libsvm`", svc, note)


def scaling() -> None:
    base = row("d ≤ 128, ε ≥ 0.1", timed(SHORTER))
    growth("with ten times the trials", timed(f"{SHORTER} trials=2000"), base)
    base = row("`ball`, d = 5, 200 trials at N = 4,096", timed(f"{ONE_RUNG} n.values=4096"))
    growth("at ten times that N", timed(f"{ONE_RUNG} n.values=40960"), base)


PARTS = {part.__name__: part for part in (flagship, studies, span, workers, libsvm, scaling)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"error: no part {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    SVM().prepare()
    print("| Study | Time | Memory | |\n|---|--:|--:|---|")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
