"""What only keeps the runs and configs of earlier releases working.

Run directories of older formats are upgraded in store/manifest.py.
"""

from collections.abc import Mapping
from typing import Any

# A run's own config.yaml has all of these, and a config written by hand does not.
_KEYS_OF_A_SAVED_RUN = {"sweep", "question", "max_trials", "test_size", "cluster", "out"}
# A question is part of a directory's name, so a reworded one counts as it was first written.
_FIRST_WORDING = {
    "On the distribution behind the lower bound, does N lie between the lower and the upper "
    "bounds?": "On the worst-case distribution, does N lie between the lower and the upper bounds?"
}


def upgrade_config(content: dict[str, Any]) -> dict[str, Any]:
    """Give a stored config the keys that it lacks, where today's default would change its rows.

    Release 1.0 had no `sampler`, and drew all d coordinates.
    """
    if content.keys() >= _KEYS_OF_A_SAVED_RUN and "sampler" not in content:
        return content | {"sampler": "full"}
    return content


def as_first_released(hashed: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that name a run directory, written as the release that first named it had them."""
    keys = {key: value for key, value in hashed.items() if (key, value) != ("loss", ["auto"])}
    return keys | {"question": _FIRST_WORDING.get(str(keys["question"]), keys["question"])}
