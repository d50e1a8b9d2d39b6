import pytest

from ksvm_exp.report.style import Drawing


@pytest.fixture
def unrendered(monkeypatch):
    """Build figures without rendering them, which takes most of a small plan's time."""

    def blank(figure, name, title, caption):
        return Drawing(name, title, caption, b"", b"")

    monkeypatch.setattr(Drawing, "of", blank)
