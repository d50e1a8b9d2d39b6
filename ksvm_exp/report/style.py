"""The look that every figure shares: palette, fonts, heading, legend and notes, and its files."""

import functools
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from rich.cells import cell_len

from ksvm_exp.report.text.wording import one_line

# Okabe and Ito's colour-blind-safe palette, without its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "h")
GREY = "#555555"

LegendEntries = Sequence[tuple[str, Artist]]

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
SMALL = 7.5  # points, of legends and notes
_LETTER_WIDTH = 0.55  # of the font's size, on average


@contextmanager
def paper_style(math: bool = True) -> Iterator[None]:
    """Build and save figures inside this, so that a user's own settings stay untouched.

    With `math=False` a $ is plain text, as it must be wherever users' names are drawn.
    """
    settings: Any = _PAPER if math else _PAPER | {"text.parse_math": False}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # use_fallback_fonts warns, once
        yield


class PaperFigure(Figure):
    """A figure that saves in the paper style, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **options: Any) -> None:
        # Matplotlib can embed only a TrueType font validly as Type 42.
        truetype = all(name.lower().endswith(".ttf") for name in use_fallback_fonts(self))
        with paper_style(), matplotlib.rc_context({"pdf.fonttype": 42 if truetype else 3}):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=110)
        return png.getvalue()


@dataclass(frozen=True)
class Drawing:
    """A rendered figure, with the words that a page shows beside it."""

    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes

    @classmethod
    def of(cls, figure: Figure, name: str, title: str = "", caption: str = "") -> "Drawing":
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png")
        with matplotlib.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)  # the PDF keeps the PNG's layout, which halves its cost
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return cls(name, title, caption, png.getvalue(), pdf.getvalue())

    @property
    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.png": self.png, f"figures/{self.name}.pdf": self.pdf}


def label_figure(
    figure: Figure, heading: str, legends: Sequence[LegendEntries] = (), notes: Sequence[str] = ()
) -> None:
    """Put a heading above the panels, and legends and notes below. The figure grows to fit them."""
    width = figure.get_figwidth() - 0.2
    title = figure.suptitle(wrapped(heading, width, 10), x=0.01, ha="left", size=10)
    text = "\n".join(wrapped(note, width, SMALL, most_lines=8) for note in notes if note)
    footer = figure.supxlabel(text, x=0.01, ha="left", size=SMALL, color=GREY)
    top = height_of(footer) + 0.12
    for entries in filter(None, reversed(legends)):
        legend = add_legend(figure, entries, ncols=_legend_columns(entries, width))
        legend.set_loc("lower center")
        legend.set_bbox_to_anchor((0.1, top, width, 0), figure.dpi_scale_trans)
        top += height_of(legend) + 0.02
    # Constrained layout makes room for the footer but not for a legend too: pad one for the other.
    while height_of(footer) < top - 0.05:
        footer.set_text(f" \n{footer.get_text()}")
    figure.set_figheight(figure.get_figheight() + top + height_of(title))


def add_legend(owner: Axes | Figure, entries: LegendEntries, **options: Any) -> Legend:
    options = {"fontsize": SMALL, "handlelength": 2.6, "columnspacing": 1.2} | options
    # The labels go in afterwards, since Matplotlib would drop one that starts with "_".
    legend = owner.legend([handle for _, handle in entries], ["label"] * len(entries), **options)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)
    return legend


def _legend_columns(entries: LegendEntries, inches: float) -> int:
    """Return the fewest columns that give the fewest rows, within this width."""
    widths = [(4.6 + _LETTER_WIDTH * cell_len(label)) * SMALL / 72 for label, _ in entries]
    counts = range(1, len(entries) + 1)
    fitting = [count for count in counts if sum(map(max, np.array_split(widths, count))) < inches]
    return min(fitting, key=lambda count: math.ceil(len(entries) / count), default=1)


def height_of(artist: Any) -> float:
    """Return an artist's height in inches."""
    return float(artist.get_window_extent().height / artist.figure.dpi)


def wrapped(text: str, inches: float, points: float, most_lines: int = 3) -> str:
    text = one_line(text)
    letters = inches * 72 / (points * _LETTER_WIDTH) * len(text) / max(cell_len(text), 1)
    return "\n".join(textwrap.wrap(text, max(int(letters), 8), max_lines=most_lines))


def shortened(text: str, letters: int = 80) -> str:
    """Cut a long label in the middle, since labels tend to differ at their ends."""
    text, half = one_line(text), letters // 2
    return text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}"


def use_fallback_fonts(artist: Artist) -> set[str]:
    """Give each text an installed font for the characters that its own lacks, or else warn.

    Returns the files of the fonts that were added.
    """
    files, lacking = set(), set()
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        for char in dict.fromkeys(text.get_text().replace("\n", "")):
            if own.get_char_index(ord(char)):
                continue
            if font := _font_with(char):
                files.add(font.fname)
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), font.name])))
            else:
                lacking.add(char)
    if lacking:
        _warn_once(" ".join(sorted(lacking)))
    return files


@functools.cache
def _warn_once(characters: str) -> None:
    warnings.warn(
        f"Figures show {characters} as boxes, since Matplotlib knows no font for that. Install "
        f"one, such as Noto, and delete the list of fonts in {matplotlib.get_cachedir()}.",
        stacklevel=1,
    )


@functools.cache
def _font_with(char: str) -> font_manager.FontEntry | None:
    """Find an installed font that has this character, preferring one without serifs."""
    fonts = [font for font in font_manager.fontManager.ttflist if font.weight == 400]
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, "Mono" in font.name)):
        try:
            face = font_manager.get_font(font.fname)
        except (OSError, RuntimeError):  # removed since Matplotlib listed it
            continue
        # A last-resort font has a box for every code point, even for this non-character.
        if face.scalable and face.get_char_index(ord(char)) and not face.get_char_index(0xFFFF):
            return font
    return None
