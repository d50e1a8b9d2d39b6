import logging
import os
import socket
import threading
from functools import partial

import pandas as pd
import psutil
import pytest

from ksvm_exp import RunError, version
from ksvm_exp.parallel.jobs import Job
from ksvm_exp.store.writer import RunWriter
from ksvm_exp.trial.tasks import TrialBatch

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
cluster_module = pytest.importorskip("ksvm_exp.parallel.cluster")

STUDY = "distribution=ball d=[2,5] eps=0.1 delta=0.2 trials=80"
LEAST_SQUARES = "distribution=gaussian_linear learner=least_squares"


def local_cluster(workers):
    return distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp://",
        processes=True,
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def within(seconds, function, *arguments, **options):
    """A hang must fail the test, and not stall the suite."""
    ended = []

    def call():
        try:
            ended.append(function(*arguments, **options))
        except Exception as error:
            ended.append(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(seconds)
    assert ended, "it hung"
    return ended[0]


@pytest.mark.slow
def test_a_cluster_gives_the_local_rows_though_a_worker_is_lost(study, tmp_path, monkeypatch):
    local = study(STUDY, out="local")
    # As on the command line, the process has no default client for the study to lean on.
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        victim = next(iter(cluster.workers.values())).pid
        stored, add, executed = [], RunWriter.add, {}

        def add_then_kill(self, table, cell, rows):
            add(self, table, cell, rows)
            stored.extend(rows)
            if len(stored) > len(local.trials) / 2 and not executed:
                executed.update(client.run(lambda dask_worker: dask_worker.state.executed_count))
                psutil.Process(victim).kill()

        monkeypatch.setattr(RunWriter, "add", add_then_kill)
        monkeypatch.setattr(TrialBatch, "run", lambda _: pytest.fail("a trial ran in the client"))
        results = within(180, study, STUDY, f"cluster={cluster.scheduler_address}")
        assert len(executed) == 2 and min(executed.values()) > 0
        pd.testing.assert_frame_equal(results.trials, local.trials, check_exact=True)

        focused = within(
            180, study, STUDY, "focus=true", f"cluster={cluster.scheduler_address}", out="focused"
        )
        assert len(focused.trials) < len(local.trials) / 2
        assert focused.complexity["n_star"].equals(local.complexity["n_star"])

        monkeypatch.setattr(version, "__version__", "99.0")
        error = within(60, study, STUDY, f"cluster={cluster.scheduler_address}", out="newer")
        assert isinstance(error, RunError) and "this run has 99.0" in str(error)

        monkeypatch.setattr("ksvm_exp.parallel.cluster._PYTHON", "3.99.0")
        error = within(60, study, STUDY, f"cluster={cluster.scheduler_address}", out="python")
        assert isinstance(error, RunError) and "this run has Python 3.99.0" in str(error)
        assert not (tmp_path / "python").exists()


def test_the_job_that_kills_a_worker_is_told_from_those_queued_with_it(monkeypatch):
    def run_all(address):
        jobs = [Job(partial(os._exit if n == 2 else abs, n), f"task {n}") for n in range(6)]
        check = Job(lambda: None, "a check")
        with cluster_module.cluster_workers(address, check) as workers, workers.watched() as run:
            return list(run(jobs))

    # Bare functions spare each new worker the import of the package.
    monkeypatch.setattr(cluster_module, "_call_of", lambda job: (job.function,))
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_cluster(1) as cluster,
    ):
        error = within(120, run_all, cluster.scheduler_address)
    assert isinstance(error, RunError) and "dies in task 2:" in str(error)


def test_a_lost_scheduler_is_an_error_of_one_line(study, monkeypatch):
    monkeypatch.setattr("ksvm_exp.parallel.cluster.CONNECT_SECONDS", 2)
    logger, add, heard = logging.getLogger("distributed.client"), RunWriter.add, []
    with local_cluster(1) as cluster:

        def add_then_end_scheduler(self, table, cell, rows):
            add(self, table, cell, rows)
            if not heard:
                monkeypatch.setattr("ksvm_exp.parallel.cluster.PATIENCE_SECONDS", 1)
                heard.append(logger.isEnabledFor(logging.ERROR))
                cluster.close()

        monkeypatch.setattr(RunWriter, "add", add_then_end_scheduler)
        error = within(120, study, LEAST_SQUARES, f"cluster={cluster.scheduler_address}")
    assert isinstance(error, RunError) and "\n" not in str(error)
    assert heard == [False] and logger.isEnabledFor(logging.ERROR)


def test_a_scheduler_without_workers_is_an_error(study, monkeypatch):
    monkeypatch.setattr("ksvm_exp.parallel.cluster.CONNECT_SECONDS", 1)
    with local_cluster(0) as cluster:
        error = within(60, study, STUDY, f"cluster={cluster.scheduler_address}")
    assert isinstance(error, RunError) and "has no workers" in str(error)


def test_an_unreachable_scheduler_is_an_error(study, tmp_path, monkeypatch):
    monkeypatch.setattr("ksvm_exp.parallel.cluster.CONNECT_SECONDS", 1)
    with socket.socket() as reserved:  # bound, so that it is ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        error = within(60, study, STUDY, f"cluster=tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert isinstance(error, RunError) and "cannot reach" in str(error)
    assert not (tmp_path / "run").exists()
