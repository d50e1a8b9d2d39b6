"""Ctrl-C and SIGTERM end in one line and status 130, wherever they land."""

import contextlib
import signal
import subprocess
import sys
import time

import pytest

from ksvm_exp import cli


class _SignalsAsItIsFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)


def _dropped(words):
    _SignalsAsItIsFreed()
    for _ in range(500):
        time.sleep(0.01)
    return 0


def _disguised(words):
    try:
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def _swallowed(words):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGTERM)
    return 0


@pytest.mark.parametrize("command", [_dropped, _disguised, _swallowed])
def test_an_interruption_is_neither_lost_nor_disguised(command, monkeypatch, capsys):
    monkeypatch.setattr(cli, "_dispatch", command)
    assert cli.main([]) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="needs signal masks")
def test_workers_are_born_deaf_to_ctrl_c_and_the_parent_is_not():
    script = """
import signal
from ksvm_exp.parallel.pool import run_local
def deaf(_):
    return signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])
print(set(run_local(deaf, range(4), 2)), deaf(0))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.strip() == b"{True} False"


@pytest.mark.skipif(sys.platform == "win32", reason="needs the C library's raise")
def test_a_signal_during_compiled_code_does_not_crash_the_interpreter():
    script = """
import collections, ctypes, numba, numpy as np
from ksvm_exp.interrupts import interruptible
send = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("raise", ctypes.CDLL(None)))
Solution = collections.namedtuple("Solution", "alpha gap")
@numba.njit
def solve(x, number):
    send(number)
    return Solution(x + 1, 0.0)
try:
    with interruptible():
        solve(np.zeros(3), 15)
except KeyboardInterrupt:
    print("stopped")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "stopped")
