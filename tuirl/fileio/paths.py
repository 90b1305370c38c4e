"""Locate the saves directory and the kernel cache directory."""

import os
from pathlib import Path

lazy import platformdirs

from tuirl.errors import UsageError, truncate_text
from tuirl.fileio.filesystem import is_directory, is_regular_file


def get_cache_directory() -> Path:
    return Path(os.environ.get("TUIRL_CACHE") or platformdirs.user_cache_dir("tuirl"))


def get_saves_directory(override: str | Path | None = None) -> Path:
    """Return `override`, else `TUIRL_SAVES`, else a checkout's `saves/`, else the per-user
    directory.
    """
    if configured_path := override or os.environ.get("TUIRL_SAVES"):
        try:
            return Path(configured_path).expanduser().absolute()
        except RuntimeError:
            home_prefix = truncate_text(Path(configured_path).parts[0])
            raise UsageError(
                f"cannot store saves under {home_prefix}: no such home directory"
            ) from None
    checkout_directory = Path(__file__).resolve().parents[2]
    if is_regular_file(checkout_directory / "pyproject.toml") and is_directory(
        checkout_directory / "saves"
    ):
        return checkout_directory / "saves"
    return platformdirs.user_data_path("tuirl", appauthor=False) / "saves"
