"""The errors that reach a user as one line, without a traceback."""

import difflib
from collections.abc import Callable, Iterable
from typing import Self

from ksvm_exp.interrupts import is_from_before, raise_if_interrupted

ErrorKinds = type[BaseException] | tuple[type[BaseException], ...]


class InputError(ValueError):
    """Bad input (exit status 2). The message names the cause and what to type instead.

    Examples
    --------
    >>> from ksvm_exp import InputError, run
    >>> try:
    ...     run("sweep=smoek")
    ... except InputError as error:
    ...     print("Did you mean smoke?" in str(error))
    True
    """


class RunError(RuntimeError):
    """Valid work that could not be finished (exit status 1).

    The disk may be full, a worker may crash, or a cluster may be lost. What is stored is kept, and
    the same call carries on once the cause is mended.

    Examples
    --------
    >>> from ksvm_exp import RunError, run
    >>> try:
    ...     results = run("sweep=smoke", "d=2", "eps=0.2", "n_jobs=1", "figures=false")
    ... except RunError as error:
    ...     print(f"Not finished: {error}")
    """


class catching:
    """Catch an error in someone else's code, but never an interrupt or a lack of memory.

    Those two say nothing about the code, so they are raised again, whatever exception wraps them.
    Use this in place of `except Exception`.

    Parameters
    ----------
    raise_as : callable, optional
        Makes the error to raise from the caught one. Without it the block just ends, and the
        attribute `error` holds what was caught, or None.
    kinds, unless : exception type or tuple of them
        What is caught, and what passes all the same.

    Examples
    --------
    >>> with catching() as caught:
    ...     1 / 0
    >>> cause_of(caught.error)
    'ZeroDivisionError: division by zero'
    """

    def __init__(
        self,
        raise_as: Callable[[BaseException], BaseException] | None = None,
        *,
        kinds: ErrorKinds = Exception,
        unless: ErrorKinds = (),
    ) -> None:
        self.error: BaseException | None = None
        self._raise_as, self._kinds, self._unless = raise_as, kinds, unless

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool | None:
        if not isinstance(error, self._kinds) or isinstance(error, self._unless):
            return None
        _raise_if_fatal(error)
        if self._raise_as is not None:
            raise self._raise_as(error) from error
        self.error = error
        return True


def _raise_if_fatal(error: BaseException) -> None:
    """Raise an interrupt that has arrived, or any interrupt or MemoryError behind `error`."""
    raise_if_interrupted()
    unseen: list[BaseException | None] = [error]
    seen = set()
    while unseen:
        link = unseen.pop()
        if link is None or id(link) in seen or is_from_before(link):
            continue
        if isinstance(link, KeyboardInterrupt | MemoryError):
            raise link from None
        seen.add(id(link))
        unseen += [link.__cause__, link.__context__]
        if isinstance(link, BaseExceptionGroup):
            unseen += link.exceptions


def cause_of(error: BaseException) -> str:
    """The type and text of someone else's error, on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice to a mistyped word, or else all of them."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(word, names, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(names)}."
