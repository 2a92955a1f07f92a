"""`jobs.table` and `jobs.compare`: a bundle's headline for a paper, and what differs between two bundles."""

from collections.abc import Sequence
from typing import Literal

from jobs.api.places import PathLike, as_path, as_paths, store_overrides
from jobs.paper.comparison import Comparison, compare_bundles
from jobs.paper.headline import headline_of
from jobs.paper.latex import latex_of
from jobs.paper.markdown import markdown_of
from jobs.paper.opening import open_bundle
from jobs.paper.spreadsheet import csv_of
from services.errors import InputError
from services.signals import leaving_nothing_behind

Format = Literal["markdown", "latex", "csv"]
WRITERS = {"markdown": markdown_of, "latex": latex_of, "csv": csv_of}


def table(target: PathLike, *, format: Format = "markdown", store: PathLike | None = None) -> str:
    """A bundle's headline table, a methods paragraph and its id, as `holdout-jobs table` prints them.

    Args:
        target: A bundle's folder, its zip or tar file, or the id of a run in the store.
        format: `markdown`, `latex` or `csv`.
        store: A directory or `s3://bucket/prefix`. Default: JOBS_STORE, or else `.jobs`.

    Raises:
        InputError: An option is wrong, or `target` names no bundle.
        MismatchError: A file of the bundle does not have its hash.
    """
    if not isinstance(format, str) or format not in WRITERS:
        raise InputError(f"format: is {format!r}. Give markdown, latex or csv.")
    name = str(as_path("target", target))
    with leaving_nothing_behind(), open_bundle(name, (), **store_overrides(store)) as bundle:
        return WRITERS[format](headline_of(bundle))


def compare(
    a: PathLike,
    b: PathLike,
    *,
    inputs: PathLike | Sequence[PathLike] | None = None,
    store: PathLike | None = None,
) -> Comparison:
    """Say what differs between two bundles, as `holdout-jobs compare` does. Print the result to read it.

    Args:
        a: A bundle's folder, its zip or tar file, or the id of a run in the store.
        b: The same. Each difference is this one's figure minus that of `a`.
        inputs: One folder or several, with inputs that the bundles do not carry.
        store: A directory or `s3://bucket/prefix`. Default: JOBS_STORE, or else `.jobs`.

    Raises:
        InputError: An option is wrong, or `a` or `b` names no bundle.
        MismatchError: A file of a bundle does not have its hash.
    """
    folders = as_paths("inputs", inputs)
    overrides = store_overrides(store)
    with (
        leaving_nothing_behind(),
        open_bundle(str(as_path("a", a)), folders, **overrides) as first,
        open_bundle(str(as_path("b", b)), folders, **overrides) as second,
    ):
        return compare_bundles(first, second)
