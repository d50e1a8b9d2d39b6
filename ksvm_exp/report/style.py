"""The look that every figure shares, and how a figure is saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colour-blind-safe palette, without its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "h")

_PAPER: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 160,
    "text.usetex": False,
}
_OWN_LAYOUT: dict[Any, Any] = {"figure.constrained_layout.use": False, "figure.autolayout": False}


@contextmanager
def paper_style() -> Iterator[None]:
    """Build and save figures inside this, so that a user's own settings stay untouched."""
    with matplotlib.rc_context(_PAPER), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may be in any script
        yield


class PaperFigure(Figure):
    """A figure that saves in the paper style, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **options: Any) -> None:
        # Saving would otherwise give an automatic layout to a figure that is laid out by hand.
        with paper_style(), matplotlib.rc_context(_OWN_LAYOUT):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=110)
        return png.getvalue()


def plain_text(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def save_figure(figure: Figure, directory: Path, name: str) -> Path:
    """Write NAME.png and NAME.pdf, and return the PNG's path."""
    directory.mkdir(parents=True, exist_ok=True)
    figure.savefig(directory / f"{name}.pdf", metadata={"CreationDate": None})
    figure.savefig(directory / f"{name}.png")
    return directory / f"{name}.png"
