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

# The time left is shown once this much has been seen, and only while the speed is steady.
_LEAST_SHARE, _LEAST_SECONDS, _STEADY_FACTOR = 0.1, 2.0, 1.5


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


class ProgressBar:
    """Follows a computation step by step. This class shows nothing; its subclasses do."""

    seconds_between_updates = 0.2

    def __init__(self) -> None:
        self._rounds = Counter[str]()
        self._title = ""
        self._work = self._done = self._shown_at = 0.0
        self._history: list[tuple[float, float]] = []  # the work done, and when

    def begin(self, step: str, work: float) -> None:
        """Start a step that has `work` to do, in any unit. A step begun again is a new round."""
        self._rounds[step] += 1
        is_new = self._rounds[step] == 1
        self._title = step if is_new else f"{step}, round {self._rounds[step]}"
        self._work, self._done, self._history = work, 0.0, []
        self._update(at_once=is_new)

    def advance(self, work: float = 1) -> None:
        self._done += work
        self._history.append((self._done, time.monotonic()))
        self._update(at_once=False)

    def note(self, text: str) -> None:
        """Show a line that stays, such as advice on how to save time."""

    def _draw(self, text: str) -> None:
        pass

    def _update(self, at_once: bool) -> None:
        if at_once or time.monotonic() - self._shown_at > self.seconds_between_updates:
            text = f"{self._title}: {self._share:.0%}" if self._history else self._title
            if (seconds := self._seconds_left()) is not None:
                text += f", about {duration(seconds)} left in this step"
            self._draw(text)
            self._shown_at = time.monotonic()

    @property
    def _share(self) -> float:
        return min(self._done / self._work, 1.0) if self._work else 0.0

    def _seconds_left(self) -> float | None:
        """The time left in this step; None unless both halves so far went at a like speed.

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
    seconds_between_updates = 10.0

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    _draw = note


class _TerminalBar(ProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self.display = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=20),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # or results sent to a file would land on stderr
        )
        self._row = self.display.add_task("starting", total=1)

    def note(self, text: str) -> None:
        self.display.console.print(text, markup=False, highlight=False)

    def _draw(self, text: str) -> None:
        self.display.update(self._row, description=text, completed=self._share)


class _NotebookBar(ProgressBar):
    """One output that is redrawn in place. It needs no widgets, and survives in a saved file."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle

        super().__init__()
        self._output, self._opened_at = DisplayHandle(), time.monotonic()

    def note(self, text: str) -> None:
        print(text, flush=True)

    def end(self, word: str) -> None:
        if self._shown_at:
            self._draw(f"{word} after {duration(time.monotonic() - self._opened_at)}")

    def _draw(self, text: str) -> None:
        bar = f'<progress value="{self._share:.3f}"></progress> {html.escape(text)}'
        send = self._output.update if self._shown_at else self._output.display
        send({"text/html": bar, "text/plain": text}, raw=True)


@contextmanager
def progress_bar(show: bool | None = None) -> Iterator[ProgressBar]:
    """The display that suits the place: a notebook, a terminal, or piped output.

    By default, progress is shown in a Jupyter notebook and nowhere else.
    """
    in_notebook = Console().is_jupyter
    if not (in_notebook if show is None else show):
        yield ProgressBar()
    elif in_notebook:
        notebook = _NotebookBar()
        try:
            yield notebook
        except BaseException:
            notebook.end("Stopped")
            raise
        notebook.end("Done")
    elif sys.stderr.isatty():
        terminal = _TerminalBar()
        with terminal.display:
            yield terminal
    else:
        yield _Lines()
