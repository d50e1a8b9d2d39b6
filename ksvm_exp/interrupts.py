"""Make Ctrl-C and SIGTERM stop the work, wherever they land.

An exception alone is not enough. Compiled code turns it into SystemError, Python drops it in a
finaliser or a callback, and some learners catch it and return a half-trained model. So each signal
is also remembered, and is raised again before any result is kept.
"""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_RETRY_SECONDS = 0.02


class _Watch:
    """Stands in front of the program's own signal handlers, and notes what they raise."""

    def __init__(self) -> None:
        self.raised: BaseException | None = None
        self.earlier = sys.exception()  # the caller may be inside `except KeyboardInterrupt`
        self._signal = 0
        self._retries: list[threading.Timer] = []
        self._usual_hook = sys.unraisablehook
        # A signal that is ignored, as SIGINT is by a background job, stays ignored.
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self._usual_handlers: dict[int, Any] = {
            number: handler
            for number, handler in handlers.items()
            if handler not in (signal.SIG_IGN, None)
        }

    def start(self) -> None:
        sys.unraisablehook = self._retry_if_dropped
        for number in self._usual_handlers:
            signal.signal(number, self._handle)

    def stop(self) -> None:
        self.cancel_retries()
        sys.unraisablehook = self._usual_hook
        for number, handler in self._usual_handlers.items():
            signal.signal(number, handler)

    def cancel_retries(self) -> None:
        for retry in self._retries:
            retry.cancel()

    def _handle(self, number: int, frame: Any) -> None:
        usual = self._usual_handlers[number]
        handler: Callable[..., Any] = usual if callable(usual) else signal.default_int_handler
        try:
            handler(number, frame)
        except BaseException as error:
            self.raised, self._signal = error, number
            if not _is_leaving_compiled_code(frame):
                raise
            self._retry()

    def _retry_if_dropped(self, dropped: Any) -> None:
        if self.raised is None:
            self._usual_hook(dropped)
        elif dropped.exc_value is self.raised:
            self._retry()

    def _retry(self) -> None:
        retry = threading.Timer(_RETRY_SECONDS, signal.raise_signal, [self._signal])
        self._retries.append(retry)
        retry.start()


def _is_leaving_compiled_code(frame: Any) -> bool:
    """numba unpickles the types of the arrays that it returns, and crashes if that raises."""
    callers = [caller for caller, _ in traceback.walk_stack(frame)]
    return any(caller.f_globals.get("__name__") == "numba.core.serialize" for caller in callers)


_watch: _Watch | None = None


@contextmanager
def interruptible() -> Iterator[None]:
    """A block that Ctrl-C or SIGTERM ends with KeyboardInterrupt, whatever its code does.

    Blocks may be nested. If the program has a handler of its own, that decides what is raised.
    """
    global _watch
    is_outermost = _watch is None and threading.current_thread() is threading.main_thread()
    try:
        if is_outermost:
            _watch = _Watch()
            _watch.start()
        yield
        raise_if_interrupted()
    except Exception:
        raise_if_interrupted()
        raise
    finally:
        if is_outermost:
            _stop_watching()


def raise_if_interrupted() -> None:
    """Raise again an interrupt that has arrived, even if other code has swallowed it."""
    if _watch is not None and _watch.raised is not None:
        _watch.cancel_retries()
        raise _watch.raised from None


def is_from_before(error: BaseException) -> bool:
    """Whether the caller was already handling this exception when the work began."""
    return _watch is not None and error is _watch.earlier


def _stop_watching() -> None:
    global _watch
    watch, _watch = _watch, None
    if watch:
        watch.stop()


if os.name == "posix":  # a learner that forks expects SIGTERM to end its children quietly
    os.register_at_fork(after_in_child=_stop_watching)
