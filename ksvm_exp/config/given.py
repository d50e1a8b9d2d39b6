"""How a config, which is plain data, holds an object that was given in Python."""

from collections.abc import Iterator
from typing import Any, Self

# Opens the text of an object that has no importable name.
UNNAMED = "<given in Python: "


class Given(str):
    """The text that config.yaml shows for an object, with the object itself attached.

    Parameters
    ----------
    text : str
        A name such as `__main__.Stripe`, or a description that opens with `UNNAMED`.
    value : object
        What the study uses in the text's place.
    is_built : bool
        Whether `value` is a finished instance, and not a class or function to call.

    Examples
    --------
    >>> target = Given("__main__.size", len)
    >>> target, target.value("abc")
    ('__main__.size', 3)
    """

    value: Any
    is_built: bool

    def __new__(cls, text: str, value: Any, is_built: bool = False) -> Self:
        given = super().__new__(cls, text)
        given.value = value
        given.is_built = is_built
        return given

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def given_in(node: Any) -> Iterator[Given]:
    """Every given object in a part of a config."""
    if isinstance(node, Given):
        yield node
    elif isinstance(node, dict):
        for value in node.values():
            yield from given_in(value)
    elif isinstance(node, list):
        for item in node:
            yield from given_in(item)


def as_text(node: Any) -> Any:
    """A copy of a part of a config, with only the text of its given objects."""
    if isinstance(node, dict):
        return {key: as_text(value) for key, value in node.items()}
    if isinstance(node, list):
        return [as_text(item) for item in node]
    return str(node) if isinstance(node, Given) else node
