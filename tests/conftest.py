import copy
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """Public data files, which are kept beside the checkout and never in it."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the public data files are not beside this checkout")
    return directory


@pytest.fixture(scope="session", autouse=True)
def shipped_files_composed_once():
    """Hydra takes longer to compose a config than many tests take to use it."""
    from ksvm_exp.config import compose

    compose_files, composed = compose.compose_files, {}

    def remembering(sweep, selected, directories):
        if directories:
            return compose_files(sweep, selected, directories)
        key = repr((sweep, selected))
        if key not in composed:
            composed[key] = compose_files(sweep, selected, directories)
        return copy.deepcopy(composed[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compose, "compose_files", remembering)
        yield


@pytest.fixture
def study(tmp_path):
    """Run a study in this process, tables only, in the test's own directory."""
    from ksvm_exp import run

    def run_study(words, *more, out="run"):
        return run("n_jobs=1", "figures=false", *words.split(), *more, f"out={tmp_path / out}")

    return run_study


@pytest.fixture
def interrupted_after(monkeypatch):
    """Require that the block ends by Ctrl-C, which comes once so many batches are stored."""
    from ksvm_exp.store.writer import RunWriter

    @contextmanager
    def interrupted(batches):
        add, calls = RunWriter.add, iter(range(batches))

        def add_until_interrupted(*arguments):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            add(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(RunWriter, "add", add_until_interrupted)
            yield

    return interrupted


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Type a command in the test's own directory. Gives its status, and all that it printed."""
    from ksvm_exp.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    handler = signal.getsignal(signal.SIGTERM)

    def type_command(words, *more):
        status = main([*words.split(), *map(str, more)])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    yield type_command
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="session")
def found():
    """A study's findings and warnings of one kind, as data. An unknown kind is an error."""

    def of_kind(results, kind):
        from ksvm_exp.analysis.finding import Kind

        analysis = results._analysis
        return [each for each in analysis.findings + analysis.warnings if each.kind is Kind(kind)]

    return of_kind
