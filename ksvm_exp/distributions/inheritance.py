"""A subclass that may have changed the sampler inherits none of its parent's closed forms."""

import inspect

CLOSED_FORMS = (
    "radius",
    "boundary_degree",
    "line_disagreement",
    "scores_lines",
    "exact_risk",
    "best_risk",
    "floor_risk",
    "proved_margin",
    "known_facts",
    "sample_profile",
    "rank_for_splitting",
    "population",
)
_SAMPLER = ("sample", "sample_inputs", "bayes_rule", "flip_probability", "excess_at", "for_trial")


def drop_inherited_closed_forms(cls: type, base: type) -> None:
    """Give `cls` the defaults of `base`, which mean "unknown", where it cannot trust its parent."""
    for name in CLOSED_FORMS:
        owner = _owner(cls, name)
        if owner not in (cls, base) and _may_differ(cls, owner):
            setattr(cls, name, vars(base)[name])


def _may_differ(cls: type, owner: type) -> bool:
    """Whether `cls` may sample otherwise than a parent for which the forms of `owner` hold."""
    parents = [parent for parent in cls.__mro__[1:] if issubclass(parent, owner)]
    for parent in parents:
        if inspect.isabstract(parent) or not all(hasattr(parent, name) for name in _SAMPLER):
            continue  # it has no sampler of its own, so its forms are meant for its subclasses
        # A shipped sampler runs through helpers, and a subclass might override any of them.
        if vars(parent).get("shipped"):
            return True
        if any(_owner(cls, name) is not _owner(parent, name) for name in _SAMPLER):
            return True
    return False


def _owner(cls: type, name: str) -> type:
    return next(owner for owner in cls.__mro__ if name in vars(owner))
