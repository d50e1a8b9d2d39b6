"""Send SIGINT or SIGTERM to studies at seeded moments, and resume each.

usage: python signal_at_seeded_moments.py RUNS   (in an empty directory)

Half go through the command line and half through `run`. It forks for each attempt, so that the
package is imported only once. It fails unless all stop, and resume to the rows of a whole run.
"""

import os
import random
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import pandas as pd
import psutil

from ksvm_exp import cli, run

# Its time goes to the compiled solver and to scikit-learn's fits.
STUDY = (
    "distribution=ball d=4 learner=[svm,logistic] n.values=[64,512] eps=0.2 delta=0.2 trials=20 "
    "test_size=500 n_jobs=1 figures=false"
)


def through_command(out):
    return cli.main([*STUDY.split(), f"out={out}"])


def through_run(out):
    try:
        run(*STUDY.split(), f"out={out}")
    except KeyboardInterrupt:
        return 130
    return 0


def fork(start, out):
    if child := os.fork():
        return child
    status = 1
    try:
        with Path(f"{out}.log").open("a", buffering=1) as log:
            sys.stdout = sys.stderr = log
            status = start(out)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(status)


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def signal_after(child, out, cpu_seconds, number):
    """CPU time since the run was opened, so that a busy machine does not move the moment."""
    process = psutil.Process(child)

    def wait_until(condition):
        while not condition() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.003)

    wait_until(Path(out, "manifest.json").exists)
    opened = sum(process.cpu_times()[:2])
    wait_until(lambda: sum(process.cpu_times()[:2]) - opened >= cpu_seconds)
    os.kill(child, number)


def seconds_of_run(out):
    started = time.process_time()
    through_run(out)
    return time.process_time() - started


def stored(out):
    rows = pd.read_parquet(Path(out, "trials"))
    return rows.sort_values(["cell", "trial", "n"], ignore_index=True)


def main(runs):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    through_command("warm")
    fitting_seconds = seconds_of_run("whole") - seconds_of_run("whole")  # the repeat fits nothing
    whole = stored("whole")
    assert "failed" not in set(whole["status"])

    rng, statuses = random.Random(0), Counter()
    for attempt in range(runs):
        out = f"run-{attempt}"
        start = (through_command, through_run)[attempt % 2]
        child = fork(start, out)
        number = (signal.SIGINT, signal.SIGTERM)[attempt // 2 % 2]
        signal_after(child, out, rng.uniform(0, 0.9) * fitting_seconds, number)
        statuses[status_of(child)] += 1
        assert status_of(fork(start, out)) == 0
        pd.testing.assert_frame_equal(stored(out), whole, check_exact=True)
        assert "Traceback" not in Path(f"{out}.log").read_text(encoding="utf-8")
    assert statuses == {130: runs}, statuses
    print(f"All {runs} stopped, and resumed to the same rows.")


if __name__ == "__main__":
    main(int(sys.argv[1]))
