"""Create, render and save matplotlib figures without pyplot or a GUI backend."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

from tuirl.errors import TuirlError, create_unknown_name_error
from tuirl.plotting import IMAGE_FORMATS, require_matplotlib

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#000000", "#7b3294", "#8c510a", "#808000", "#b2182b", "#666666"),
)
"""Series colours. The first seven are the Okabe-Ito colour-blind-safe palette."""


@contextmanager
def create_figure(width: float, height: float, title: str) -> Iterator[Figure]:
    """Yield an empty figure of `width` by `height` inches, with the project's rcParams in
    effect.
    """
    require_matplotlib()
    with rc_context(
        {
            "text.parse_math": False,  # Learner and file names may contain "$".
            "font.size": 10,
            "axes.titlesize": 10,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "legend.fontsize": 9,
        }
    ):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.suptitle(title, fontsize=11)
        # Without this hook, a notebook displays figures only after pyplot is imported.
        vars(figure)["_repr_png_"] = partial(render_figure, figure, ".png", 100)
        yield figure


def render_figure(figure: Figure, suffix: str, dpi: int = 200) -> bytes:
    if suffix.lower() not in IMAGE_FORMATS:
        raise create_unknown_name_error("picture format", suffix, IMAGE_FORMATS)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=suffix[1:].lower(), dpi=dpi)
    return buffer.getvalue()


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write `figure` to `path` in the format that its suffix specifies."""
    data = render_figure(figure, Path(path).suffix or Path(path).name)
    try:
        Path(path).write_bytes(data)
    except OSError as error:
        raise TuirlError(f"cannot write {path}: {error.strerror}") from error
