"""Where every run in the store stands, in a number of requests that hardly grows with the store's age.

`status`, the metrics and re-verification all need that. The index `runs-0` … `runs-f` keeps a row for each
run that is at rest, with the versions of the records that it was worked out from. A row is used only while
a listing shows those very versions. A published run depends on its commit alone.
"""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from pydantic import BaseModel

from jobs.runtime import runs
from jobs.runtime.generations import ACTIVE
from jobs.runtime.status import RunStatus, run_status
from services import VERSION
from services.digests import digest_json
from services.indexes import read_index, save_index
from services.records import read_or_set_aside
from services.store import Entry, Store

if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster

PARTS = "0123456789abcdef"  # a run's row is in the part that its id starts with

_AT_REST = ("published", "failed", "cancelled", "interrupted", "damaged")


class Row(BaseModel, frozen=True):
    """One run. Its times are the store's."""

    source: str  # the version of its commit, or else a hash of the versions of all its records
    status: RunStatus
    published: datetime | None = None  # also if its commit has since vanished
    failures: list[datetime] = []  # of its generations
    failed_attempts: list[datetime] = []


class _Part(BaseModel):
    rows: dict[str, Row] = {}


def survey(store: Store, cluster: "Cluster | None" = None) -> dict[str, Row]:
    """A row for every run, by id. It brings the index up to date."""
    parts = store.each(partial(_read_part, store), PARTS)
    indexed = {}
    for part in parts:
        indexed.update(part.rows)
    listing = _Listing(store, indexed)

    def row_of(run: str) -> Row | None:
        row = indexed.get(run)
        if row and listing.confirms(run, row):
            return row
        return _work_out(store, run, listing, cluster)

    rows = {}
    for digit, part in zip(PARTS, parts, strict=True):
        ids = [run for run in listing.runs if run.startswith(digit)]
        found = {}
        for run, row in zip(ids, store.each(row_of, ids), strict=True):
            if row:
                found[run] = row
        at_rest = {run: row for run, row in found.items() if row.status.state in _AT_REST}
        if at_rest != part.rows:  # part by part, so that an interrupted build is not lost
            save_index(store, f"runs-{digit}", _Part(rows=at_rest))
        rows.update(found)
    return rows


def index_run(store: Store, run: str) -> None:
    """Add the row of a run that has just ended, so that no later survey has to work it out."""
    listing = _Listing(store, {}, only=run)
    row = _work_out(store, run, listing, None)
    if row and row.status.state in _AT_REST:
        part = _read_part(store, run[0])
        part.rows[run] = row
        save_index(store, f"runs-{run[0]}", part)


def _read_part(store: Store, digit: str) -> _Part:
    return read_index(store, f"runs-{digit}", _Part) or _Part()


class _Listing:
    """What listings say about the runs. No record is opened."""

    def __init__(self, store: Store, indexed: dict[str, Row], only: str | None = None) -> None:
        self._store = store
        self._records: dict[str, list[Entry]] = {}
        self._with_workers = {name.partition(".")[0] for name in store.names(ACTIVE)}
        if only:
            commit = store.entry(runs.commit_key(only))
            self.commits = {only: commit} if commit else {}
            self.runs = [only]
            return

        self.commits = runs.commit_entries(store)
        self.runs = sorted(runs.recorded_runs(store) | self.commits.keys())
        # An unpublished run may have been submitted again, and only its records show that.
        in_doubt = [run for run in self.runs if not self._is_settled(run, indexed.get(run))]
        self._records = runs.records_of_each(store, in_doubt)

    def _is_settled(self, run: str, row: Row | None) -> bool:
        """Whether the row is that of a published run whose commit is unchanged."""
        commit = self.commits.get(run)
        return bool(commit and row and row.source == commit.version)

    def records(self, run: str) -> list[Entry]:
        if run not in self._records:
            self._records[run] = runs.records_of(self._store, run)
        return self._records[run]

    def source(self, run: str) -> str:
        """Changes whenever a record changes that an unpublished run's status follows from."""
        versions = [[entry.key, entry.version] for entry in self.records(run)]
        commit = self.commits.get(run)
        commit_version = commit.version if commit else None
        return digest_json([versions, commit_version, run in self._with_workers, VERSION])[:32]

    def confirms(self, run: str, row: Row) -> bool:
        return self._is_settled(run, row) or row.source == self.source(run)


def _work_out(store: Store, run: str, listing: _Listing, cluster: "Cluster | None") -> Row | None:
    """The row of a run, from its records. None for a folder that holds no record."""
    records = listing.records(run)  # before they are read, so that a row is never older than its source
    commit = listing.commits.get(run)
    if not records and not commit:
        return None

    published = commit.modified if commit else None
    try:
        status = run_status(store, run, cluster)
    except runs.ResubmitError as error:  # it has lost both its start and its spec. The others still count.
        status = RunStatus(run=run, state="damaged", message=str(error))
    failures = []
    for entry in records:
        if not entry.key.endswith(("/end", "/receipt")):
            continue
        ending = read_or_set_aside(store, entry.key, runs.Ending)
        if ending and ending.state == "failed":
            failures.append(entry.modified)
        if ending and ending.bundle:
            published = published or entry.modified

    is_final = commit and status.state == "published"
    return Row(
        source=commit.version if commit and is_final else listing.source(run),
        status=status,
        published=published,
        failures=failures,
        failed_attempts=[entry.modified for entry in records if "/attempts/" in entry.key],
    )
