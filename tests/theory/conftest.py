import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def cell_of():
    """What predictions read of a cell, after the trip through JSON that a stored run makes."""

    def make(learner, distribution):
        stored = json.dumps(learner.predicted_curve(distribution), allow_nan=False)
        return SimpleNamespace(
            prediction=json.loads(stored),
            labels={"d": distribution.d},
            loss=distribution.loss.name,
            bayes_risk=distribution.bayes_risk,
            facts=distribution.known_facts(),
        )

    return make
