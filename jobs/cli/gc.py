"""`gc`: remove what no run or bundle needs."""

from collections import Counter
from datetime import timedelta
from typing import Annotated

import typer

from jobs.cli.terminal import show, show_table
from jobs.runtime.garbage import Garbage
from services.settings import load_settings
from services.store import Entry, open_store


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
    garbage = Garbage(store, timedelta(hours=grace_hours), keep_shards=not shards)
    if dry_run:
        for entry in garbage.entries:
            show(entry.key)
        _summarise("Would remove", garbage.entries)
    else:
        _summarise("Removed", list(garbage.remove()))


def _summarise(verb: str, entries: list[Entry]) -> None:
    objects: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for entry in entries:
        kind = entry.key.partition("/")[0]
        objects[kind] += 1
        sizes[kind] += entry.size

    rows = []
    for kind, count in objects.items():
        rows.append((kind, f"{count:,}", f"{sizes[kind]:,}"))
    if rows:
        show_table(["kind", "objects", "bytes"], rows)
    show(f"{verb} {len(entries):,} objects, {sizes.total():,} bytes.")
