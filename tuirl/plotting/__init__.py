"""Plots for reports and notebooks. matplotlib is imported only when a figure is drawn."""

from importlib.util import find_spec

from tuirl.errors import UsageError

IMAGE_FORMATS = (".png", ".svg", ".pdf")


def require_matplotlib() -> None:
    """Raise `UsageError` if matplotlib is not installed.

    Call it before computing the data to plot.
    """
    if not find_spec("matplotlib"):
        raise UsageError("pictures need matplotlib; install tuirl with its extra: tuirl[plot]")
