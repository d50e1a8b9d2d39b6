"""A parameter to search: `interval(a,b)` or `tag(log,interval(a,b))`, in Hydra's grammar."""

import math
import re
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep
from hydra.errors import HydraException

from ksvm_exp.errors import InputError

_OPENING = re.compile(r"\s*((tag|int|float)\s*\(.*)?interval\s*\(")


@dataclass(frozen=True)
class Interval:
    """The values among which a search looks.

    Parameters
    ----------
    low, high : float
        The ends, with low < high.
    log : bool
        Whether the values are spread evenly on a logarithmic scale.
    whole : bool
        Whether only whole numbers are meant, as in `int(interval(1,8))`.

    Examples
    --------
    >>> parse_interval("kernel.rbf.sigma", "tag(log,interval(0.1,10))")
    Interval(low=0.1, high=10.0, log=True, whole=False)
    """

    low: float
    high: float
    log: bool = False
    whole: bool = False


def is_interval(value: Any) -> bool:
    """Whether a config's value is meant as an interval, well written or not."""
    return isinstance(value, str) and _OPENING.match(value) is not None


def parse_interval(key: str, text: str) -> Interval:
    """The interval that is the value of `key`."""
    try:
        sweep = OverridesParser.create().parse_overrides([f"key={text.strip()}"])[0].value()
    except HydraException:
        sweep = None
    if not isinstance(sweep, IntervalSweep):
        raise InputError(
            f"{key}: cannot read {text!r}. Write interval(a,b) or tag(log,interval(a,b)) with two "
            "numbers. Inside YAML's braces or brackets, put it in quotes."
        )
    if unknown := sweep.tags - {"log"}:
        raise InputError(f"{key}: the tag {min(unknown)} is not supported. The only tag is log.")
    low, high = sweep.start, sweep.end
    if low is None or high is None or not -math.inf < low < high < math.inf:
        raise InputError(f"{key}={text} needs two finite ends, with the lower one first.")
    log = "log" in sweep.tags
    if log and low <= 0:
        raise InputError(f"{key}={text} is on a log scale, so its ends must be above 0.")
    return Interval(low, high, log, whole=isinstance(low, int))
