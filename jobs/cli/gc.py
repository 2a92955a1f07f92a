"""`gc`: remove what no run or bundle needs."""

from collections import Counter
from datetime import timedelta
from typing import Annotated

import typer

from jobs.cli.terminal import show, show_table
from jobs.evidence.checks import archive_repeats, read_checks
from jobs.runtime.garbage import Garbage
from jobs.runtime.latest import rebuild_latest
from jobs.runtime.ledger_index import Ledger
from jobs.runtime.survey import survey
from services import indexes
from services.errors import InputError
from services.settings import load_settings
from services.store import Entry, Store, open_store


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
    reindex: Annotated[
        bool, typer.Option("--reindex", help="Build the store's indexes anew, and remove no garbage.")
    ] = False,
) -> None:
    """Remove what no run or bundle needs. It is safe beside running jobs."""
    if reindex and (dry_run or shards):
        raise InputError("--reindex removes no garbage, so it takes neither --dry-run nor --shards.")
    store = open_store(load_settings())
    if reindex:
        _reindex(store)
        return
    garbage = Garbage(store, timedelta(hours=grace_hours), keep_shards=not shards)
    if dry_run:
        for entry in garbage.entries:
            show(entry.key)
        _summarise("Would remove", garbage.entries)
    else:
        _summarise("Removed", list(garbage.remove()))


def _reindex(store: Store) -> None:
    store.require_conditional_writes()  # saving an index never complains, so find a read-only store here
    indexes.delete_indexes(store)
    rows = survey(store)
    ledger = Ledger(store)
    ledger.save()
    rebuild_latest(store, ledger)
    archived = 0
    for checks in read_checks(store).values():
        archived += archive_repeats(store, checks)
    show(f"Indexed {len(rows):,} runs and {len(ledger.outlines):,} looks.")
    show(f"Archived {archived:,} repeated checks.")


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
