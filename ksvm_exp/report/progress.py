"""One progress bar: on a terminal, as plain lines when piped, or in a notebook."""

import bisect
import html
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_FRAMES = 0.2
# The time left is shown once this much has been seen, and only while the speed is steady.
_LEAST_SHARE, _LEAST_SECONDS, _STEADY_FACTOR = 0.1, 2.0, 1.5


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


class ProgressBar:
    """Follows a computation step by step. This class shows nothing; its subclasses do."""

    def __init__(self) -> None:
        self._rounds = Counter[str]()
        self._title = ""
        self._work = 0.0
        self._history: list[tuple[float, float]] = []  # the work done, and when

    def begin(self, step: str, work: float) -> None:
        """Start a step that has `work` to do, in any unit. A step begun again is a new round."""
        self._rounds[step] += 1
        is_new = self._rounds[step] == 1
        self._title = step if is_new else f"{step}, round {self._rounds[step]}"
        self._work = work
        self._history = []
        self._show(is_new)

    def advance(self, work: float = 1) -> None:
        self._history.append((self._done + work, time.monotonic()))
        self._show(is_new=False)

    def _show(self, is_new: bool) -> None:
        pass

    @property
    def _done(self) -> float:
        return self._history[-1][0] if self._history else 0.0

    @property
    def _share(self) -> float:
        return min(self._done / self._work, 1.0) if self._work else 0.0

    def _status(self) -> str:
        seconds = self._seconds_left()
        if seconds is None:
            return f"{self._share:.0%}"
        return f"{self._share:.0%}, about {duration(seconds)} left in this step"

    def _seconds_left(self) -> float | None:
        """None unless both halves of the work so far went at about the same speed.

        The clock starts at the first result, as the wait for that includes starting workers.
        """
        if not _LEAST_SHARE <= self._share < 1:
            return None
        (first, started), (done, now) = self._history[0], self._history[-1]
        half, halfway = self._history[bisect.bisect_left(self._history, ((first + done) / 2, 0.0))]
        if now - started < _LEAST_SECONDS or not first < half < done:
            return None
        earlier = (halfway - started) / (half - first)
        later = (now - halfway) / (done - half)
        if max(earlier, later) > _STEADY_FACTOR * min(earlier, later):
            return None
        return later * (self._work - done)


class _Lines(ProgressBar):
    _shown_at = 0.0

    def _show(self, is_new: bool) -> None:
        if is_new or time.monotonic() - self._shown_at > _SECONDS_BETWEEN_LINES:
            line = f"{self._title}: {self._status()}" if self._history else self._title
            print(line, file=sys.stderr, flush=True)
            self._shown_at = time.monotonic()


class _TerminalBar(ProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self.display = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(bar_width=20),
            rich.progress.TextColumn("{task.fields[status]}"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # or results sent to a file would land on stderr
        )
        self._row = self.display.add_task("starting", total=1, status="")

    def _show(self, is_new: bool) -> None:
        self.display.update(
            self._row, description=self._title, completed=self._share, status=self._status()
        )


class _NotebookBar(ProgressBar):
    """One output that is redrawn in place. It needs no widgets, and survives in a saved file."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle

        super().__init__()
        self._output = DisplayHandle()
        self._opened_at = time.monotonic()
        self._shown_at: float | None = None

    def end(self, word: str) -> None:
        if self._shown_at is not None:
            self._draw(f"{word} after {duration(time.monotonic() - self._opened_at)}")

    def _show(self, is_new: bool) -> None:
        if is_new or time.monotonic() - (self._shown_at or 0) > _SECONDS_BETWEEN_FRAMES:
            self._draw(f"{self._title}: {self._status()}")

    def _draw(self, text: str) -> None:
        bar = f'<progress value="{self._share:.3f}"></progress> {html.escape(text)}'
        send = self._output.display if self._shown_at is None else self._output.update
        send({"text/html": bar, "text/plain": text}, raw=True)
        self._shown_at = time.monotonic()


@contextmanager
def shown_progress() -> Iterator[ProgressBar]:
    """For a command: a bar if standard error is a terminal, or else a line now and then."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    bar = _TerminalBar()
    with bar.display:
        yield bar


@contextmanager
def notebook_progress() -> Iterator[ProgressBar]:
    """For a call from Python: a bar in a Jupyter notebook, and nothing anywhere else."""
    if not Console().is_jupyter:
        yield ProgressBar()
        return
    bar = _NotebookBar()
    try:
        yield bar
    except BaseException:
        bar.end("Stopped")
        raise
    bar.end("Done")
