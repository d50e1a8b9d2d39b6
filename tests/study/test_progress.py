import re

import pytest

from ksvm_exp.parallel import progress


@pytest.fixture
def lines(monkeypatch, capsys):
    """What is printed for steps of 20 equal tasks, given the seconds that each task takes."""
    clock = [1000.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])

    def follow(*steps):
        with progress.progress_bar(True) as bar:
            for seconds in steps:
                bar.begin("fitting", 20)
                for wait in seconds:
                    clock[0] += wait
                    bar.advance()
        return capsys.readouterr().err.splitlines()

    return follow


def test_a_slow_start_does_not_reach_the_estimate(lines):
    printed = lines([900] + [4] * 19)
    assert printed[:2] == ["fitting", "fitting: 5%"]
    estimates = re.findall(r"(\d+)%, about ([\d.]+) s left", " ".join(printed))
    assert len(estimates) >= 4
    assert all(float(left) == 80 * (100 - int(done)) / 100 for done, left in estimates)


def test_there_is_no_estimate_while_the_speed_changes(lines):
    assert not any("left" in line for line in lines([2**task for task in range(20)]))


def test_a_percentage_falls_only_in_a_new_round(lines):
    printed = lines([11] * 20, [11] * 20)
    assert "fitting: 100%" in printed and "fitting, round 2: 5%" in printed


def test_a_call_from_a_script_shows_nothing(capsys):
    with progress.progress_bar() as bar:
        bar.begin("fitting", 1)
        bar.advance()
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_one_output_that_is_updated(monkeypatch):
    display_functions = pytest.importorskip("IPython.core.display_functions")
    sent = []
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr(display_functions, "display", lambda data, **how: sent.append((data, how)))
    with progress.progress_bar() as bar:
        for step in ("<b>", "second"):
            bar.begin(step, 1)
            bar.advance()
    assert [how.get("update", False) for _, how in sent] == [False] + [True] * (len(sent) - 1)
    assert len({how["display_id"] for _, how in sent}) == 1
    assert "&lt;b&gt;" in sent[0][0]["text/html"] and "Done" in sent[-1][0]["text/plain"]
