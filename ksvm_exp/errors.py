"""The errors that reach a user as one line, without a traceback."""

import difflib
from collections.abc import Iterable

from ksvm_exp.interrupts import is_from_before, raise_if_interrupted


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


def raise_if_fatal(error: BaseException) -> None:
    """Call this first in an `except` that would carry on, or blame the user's code.

    An interrupt or a lack of memory says nothing about a learner, so it is raised again, whatever
    exception wraps it.
    """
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
