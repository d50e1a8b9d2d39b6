"""Whatever stops a run, the same command ends with the rows of an uninterrupted one."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from ksvm_exp import InputError, load, run
from ksvm_exp.store import writer
from ksvm_exp.store.directory import RUN, claim_directory

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
SMALL = "distribution=ball d=[2,3] eps=0.2 delta=0.2 trials=20 test_size=300 n_jobs=1 figures=false"
LONG = "distribution=ball d=5 n.values=[64,1500] trials=260 figures=false"


def stored(directory):
    rows = pd.read_parquet(directory / "trials")
    return rows.sort_values(["cell", "trial", "n"], ignore_index=True)


def assert_same_rows(first, second):
    pd.testing.assert_frame_equal(stored(first), stored(second), check_exact=True)
    assert (first / "complexity.csv").read_bytes() == (second / "complexity.csv").read_bytes()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The directory of an uninterrupted run of SMALL."""
    return run(*SMALL.split(), f"out={tmp_path_factory.mktemp('faults') / 'run'}").directory


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("focus", ["focus=false", "focus=true"])
def test_runs_killed_at_twenty_seeded_moments_resume_to_the_same_rows(tmp_path, focus):
    script = Path(__file__).with_name("kill_at_seeded_moments.py")
    report = subprocess.check_output(
        [sys.executable, script, *SMALL.split(), focus], cwd=tmp_path, text=True
    )
    attempts = [line.split() for line in report.splitlines()]
    assert [resumed for _, _, resumed in attempts] == ["0"] * 20
    assert sum(killed == "True" for _, killed, _ in attempts) >= 18
    for moment, _, _ in attempts:
        assert_same_rows(tmp_path / f"killed-{moment}", tmp_path / "whole")


@posix_only
@pytest.mark.slow
def test_signalled_runs_stop_and_resume_to_the_same_rows(tmp_path):
    script = Path(__file__).with_name("signal_at_seeded_moments.py")
    report = subprocess.check_output([sys.executable, script, "4"], cwd=tmp_path, text=True)
    assert "All 4 stopped" in report


@posix_only
@pytest.mark.slow
def test_a_parallel_run_outlasts_every_signal_and_leaves_no_worker(tmp_path):
    out = tmp_path / "run"
    words = [sys.executable, "-m", "ksvm_exp", *LONG.split(), "n_jobs=2", f"out={out}"]

    def stop_midway(stop):
        shards = len(list(out.glob("trials/*.parquet")))
        process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
        wait_until(lambda: len(list(out.glob("trials/*.parquet"))) > shards)
        family = psutil.Process(process.pid).children(recursive=True)
        stop(process, [child for child in family if "LokyProcess" in " ".join(child.cmdline())])
        errors = process.communicate(timeout=120)[1]
        wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
        return process.returncode, errors

    for stop in (lambda p, _: os.killpg(p.pid, signal.SIGINT), lambda p, _: p.terminate()):
        status, errors = stop_midway(stop)
        assert status == 130 and "same command again" in errors and "Traceback" not in errors
    assert stop_midway(lambda process, _: process.kill())[0] == -signal.SIGKILL
    partial = load(out)
    assert not partial.finished and "unfinished" in partial.warnings[0]
    status, errors = stop_midway(lambda _, workers: workers[0].kill())
    assert status == 0 and "Traceback" not in errors
    assert_same_rows(out, run(*LONG.split(), "n_jobs=1", f"out={tmp_path / 'whole'}").directory)


@pytest.mark.parametrize("writes", [0, 1, 5])
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(
    command, tmp_path, monkeypatch, whole, writes
):
    room = iter(range(writes))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(writer, "FIRST_FLUSH_SECONDS", 0.0)
        full.setattr(os, "fsync", fsync)
        status, printed = command(f"{SMALL} out=run")
    assert status == 1 and "No space left" in printed
    assert not list(tmp_path.rglob("*.tmp"))
    assert command(f"{SMALL} out=run")[0] == 0
    assert_same_rows(tmp_path / "run", whole)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b[:500] + bytes([b[500] ^ 1]) + b[501:]]
)
def test_a_damaged_shard_is_named_set_aside_and_recomputed(command, tmp_path, whole, damage):
    shutil.copytree(whole, tmp_path / "run")
    before = stored(tmp_path / "run")
    shard = next(tmp_path.glob("run/trials/*.parquet"))
    shard.write_bytes(damage(shard.read_bytes()))
    results = load(tmp_path / "run")
    assert not results.finished and any(shard.name in warning for warning in results.warnings)
    status, printed = command(f"{SMALL} out=run")
    assert status == 0 and f"{shard.name} is damaged" in printed
    assert len(list(tmp_path.glob("run/damaged/*"))) == 1
    pd.testing.assert_frame_equal(stored(tmp_path / "run"), before, check_exact=True)


def test_a_second_run_in_the_same_directory_is_refused(study, tmp_path):
    (tmp_path / "run").mkdir()
    with (
        claim_directory(tmp_path / "run", RUN),
        pytest.raises(InputError, match="another run is using"),
    ):
        study(SMALL)


@pytest.mark.parametrize("name", ["thesis.tex", "config.yaml", "manifest.json", ".git"])
def test_a_directory_that_is_not_a_run_is_left_alone(study, tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).write_text("{}")
    with pytest.raises(InputError, match="not a run"):
        study(SMALL)
    assert [(path.name, path.read_text()) for path in (tmp_path / "run").iterdir()] == [
        (name, "{}")
    ]
