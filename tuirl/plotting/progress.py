"""A notebook progress bar for long-running work."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from html import escape

lazy from IPython.display import DisplayHandle

from tuirl.formatting import format_progress_bar

INITIAL_DELAY_SECONDS, UPDATE_INTERVAL_SECONDS = 0.5, 0.25
"""The delay before the bar appears, and the interval between its updates."""


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def iterate_with_progress(
    batches: Iterable[object], get_progress: Callable[[], tuple[float | None, str]]
) -> Iterator[None]:
    """Yield None per item of `batches`, displaying a progress bar if running in a notebook.

    `get_progress` returns the completed fraction (None if unknown) and a status message.
    """
    if not is_in_notebook():
        yield from (None for _ in batches)
        return

    def build_mime_bundle(fraction: float | None, message: str) -> dict[str, str]:
        value_attribute = "" if fraction is None else f' value="{fraction:.3f}"'
        return {
            "text/html": f"<progress{value_attribute}></progress> {escape(message)}",
            "text/plain": message
            if fraction is None
            else f"{format_progress_bar(fraction, 24)} {message}",
        }

    handle, is_displayed, next_update_time = (
        DisplayHandle(),
        False,
        time.monotonic() + INITIAL_DELAY_SECONDS,
    )
    try:
        for _ in batches:
            if time.monotonic() >= next_update_time:
                (handle.update if is_displayed else handle.display)(
                    build_mime_bundle(*get_progress()), raw=True
                )
                is_displayed, next_update_time = True, time.monotonic() + UPDATE_INTERVAL_SECONDS
            yield
    finally:
        if is_displayed:
            handle.update({"text/plain": get_progress()[1]}, raw=True)
