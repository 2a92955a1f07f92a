"""Writes the page that the recomputed figures give. It never goes into a bundle, which it would spoil."""

import tempfile
from pathlib import Path

from jobs.evidence.verdict import CannotCheckError
from jobs.runtime.published import PAGE_FILE, RUN_FILE
from services.bundles.sums import SUMS

# How base.html begins the notice on a fresh page. Only such a page may be replaced.
FRESH_MARK = b'id="fresh-page"'
MARK_WITHIN_BYTES = 1 << 16


def check_page_path(path: Path) -> None:
    for folder in path.resolve().parents:
        if (folder / SUMS).is_file() and (folder / RUN_FILE).is_file():
            raise CannotCheckError(
                f"{path}: lies inside the bundle {folder}, where it would be an extra file. "
                "Give --page a path outside it."
            )
    if path.exists() and not _may_replace(path):
        raise CannotCheckError(
            f"{path}: already exists, and is not a page that verify made. Give --page another path."
        )


def _may_replace(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(MARK_WITHIN_BYTES)
    return not start or FRESH_MARK in start


def write_page(page: bytes, chosen: Path | None) -> Path:
    """With no path chosen, the page gets a new temporary folder, which is left for the reader."""
    try:
        if chosen is None:
            check_page_path(Path(tempfile.gettempdir()) / "holdout-page" / PAGE_FILE)
            path = Path(tempfile.mkdtemp(prefix="holdout-page-")) / PAGE_FILE
        else:
            path = chosen.absolute()
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page)
    except OSError as error:
        raise CannotCheckError(
            f"The fresh page cannot be written to {chosen or tempfile.gettempdir()}: {error.strerror}. "
            "Give --page another path."
        ) from error
    return path
