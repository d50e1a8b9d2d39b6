"""A small second process that names the running task when this one falls silent or dies.

A thread could do neither: compiled code that hangs holds up every thread, and a crash ends them.
The process runs this file as a script, so the file imports only from the standard library.
"""

import faulthandler
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

SILENCE_SECONDS = 30.0
_NOW_RUNNING = "running: "
_CRASH = ("Fatal Python error: ", "Windows fatal exception: ")  # as faulthandler begins


@contextmanager
def watchdog(in_this_process: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with what is running, each time that changes; "" for nothing.

    If the tasks run `in_this_process`, its death is put down to the running one.
    """
    command = [sys.executable, "-I", "-S", __file__, str(SILENCE_SECONDS), str(in_this_process)]
    # Ctrl-C must pass it by: it has a session of its own, or on Windows a process group.
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    pipe = process.stdin
    assert pipe is not None

    def now_running(description: str) -> None:
        with suppress(OSError):  # the work goes on without its watchdog
            pipe.write(f"{_NOW_RUNNING}{' '.join(description.split())}\n".encode(errors="replace"))

    reports_crashes = in_this_process and not faulthandler.is_enabled()
    try:
        if reports_crashes:
            faulthandler.enable(pipe, all_threads=False)
        yield now_running
    finally:
        process.kill()
        if reports_crashes:
            faulthandler.disable()
        pipe.close()
        process.wait()


def _watch(silence_seconds: float, reports_death: bool) -> None:
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=_read_into, args=[lines], daemon=True).start()
    running, since, patience = "", time.monotonic(), silence_seconds
    cause = "it was killed, as for lack of memory, or the code crashed or ended the process"
    while True:
        try:
            line = lines.get(timeout=patience)
        except queue.Empty:
            if running:
                _say(f"No result for {time.monotonic() - since:,.0f} s. Waiting for {running}.")
            patience *= 2
            continue
        if line is None:
            break
        if line.startswith(_NOW_RUNNING):
            running = line.removeprefix(_NOW_RUNNING)
            since, patience = time.monotonic(), silence_seconds
        elif line.startswith(_CRASH):
            cause = f"the code crashed ({line.partition(': ')[2]})"
    if running and reports_death:
        _say(f"error: the process died in {running}: {cause}. What is stored is kept.")


def _read_into(lines: "queue.SimpleQueue[str | None]") -> None:
    for line in sys.stdin.buffer:
        lines.put(line.decode(errors="replace").rstrip("\r\n"))
    lines.put(None)


def _say(line: str) -> None:
    start = "\n" if sys.stderr.isatty() else ""  # a progress bar may hold the current line
    print(f"{start}{line}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _watch(float(sys.argv[1]), reports_death=sys.argv[2] == "True")
