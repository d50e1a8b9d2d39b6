"""Progress on standard error: a bar on a terminal, and plain lines when piped."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

_SECONDS_BETWEEN_LINES = 10.0


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


class Silent:
    def begin(self, step: str, work: float) -> None:
        pass

    def advance(self, work: float) -> None:
        pass


class _Lines(Silent):
    def __init__(self) -> None:
        self.step: str | None = None
        self.printed = time.monotonic()

    def begin(self, step: str, work: float) -> None:
        if step != self.step:
            self._print(step)
        self.step, self.work, self.done, self.started = step, work, 0.0, time.monotonic()

    def advance(self, work: float) -> None:
        self.done += work
        if self.step is not None and time.monotonic() - self.printed > _SECONDS_BETWEEN_LINES:
            share = min(self.done / self.work, 1)
            left = (time.monotonic() - self.started) * (1 - share) / share
            self._print(f"{self.step}: {share:.0%} of this step, {duration(left)} left")

    def _print(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)
        self.printed = time.monotonic()


class _Bar(Silent):
    def __init__(self, display: rich.Progress) -> None:
        self.display, self.task = display, display.add_task("starting", total=None)

    def begin(self, step: str, work: float) -> None:
        self.display.reset(self.task, total=work, description=step)

    def advance(self, work: float) -> None:
        self.display.advance(self.task, work)


@contextmanager
def shown_progress() -> Iterator[Silent]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    columns = [*rich.Progress.get_default_columns(), rich.TextColumn("left")]
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield _Bar(display)
