"""`gc`: remove what no run or bundle needs."""

from collections import Counter
from datetime import timedelta
from typing import Annotated

import typer

from jobs.cli.terminal import show, show_table
from jobs.runtime.garbage import find_garbage
from services.settings import load_settings
from services.store import open_store


def command(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and remove nothing.")
    ] = False,
    grace_hours: Annotated[
        float, typer.Option(min=0, max=1e6, help="Keep whatever is younger than this.")
    ] = 24,
    shards: Annotated[
        bool,
        typer.Option(
            "--shards", help="Also remove published runs' shard results, which later runs could reuse."
        ),
    ] = False,
) -> None:
    """Remove what no run or bundle needs. It is safe beside running jobs."""
    store = open_store(load_settings())
    garbage = find_garbage(store, timedelta(hours=grace_hours), keep_shards=not shards)
    objects, size = Counter[str](), Counter[str]()
    for entry in garbage:
        if dry_run:
            show(entry.key)
        else:
            store.delete(entry.key)
        kind = entry.key.partition("/")[0]
        objects[kind] += 1
        size[kind] += entry.size
    if garbage:
        show_table(
            ["kind", "objects", "bytes"],
            [(kind, f"{objects[kind]:,}", f"{size[kind]:,}") for kind in objects],
        )
    show(f"{'Would remove' if dry_run else 'Removed'} {len(garbage):,} objects, {size.total():,} bytes.")
