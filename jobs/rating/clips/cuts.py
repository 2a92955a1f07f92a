"""What to cut: for each row of a manifest and each task, a stretch of a route around the moment t."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import BaseModel

from jobs.formats.tables import Table, read_table
from jobs.formats.tables.times import read_times
from jobs.rating.clips.record import clip_file
from services.errors import InputError
from services.names import file_name

Task = Literal["prefix", "event", "state"]

MICROSECONDS = 1_000_000  # in a second. Times are whole microseconds, so that "after t" is exact
MAX_CLIPS = 100_000
MAX_CLIP_SECONDS = 300
STILL_SECONDS = 1
STATE_BEFORE = 3
STATE_AFTER = 1


def microseconds(seconds: float) -> int:
    return round(seconds * MICROSECONDS)


@dataclass(frozen=True)
class Lengths:
    prefix: float = 10  # seconds up to t
    event: float = 10  # seconds after t


class Cut(BaseModel, frozen=True):
    """One file to render. Its times are in seconds."""

    clip_id: str
    task: Task
    route: str
    t: float
    before: float = 0
    after: float = 0
    hold: float = 0

    @property
    def file(self) -> str:
        return clip_file(self.clip_id, self.task)

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last moment that it may show, in microseconds on the route."""
        anchor = microseconds(self.t)
        return anchor - microseconds(self.before), anchor + microseconds(self.after)


def open_table(path: Path, columns: Sequence[str]) -> Table:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    table = read_table(path, str(path), columns)
    table.require(*columns)
    if not len(table):
        raise InputError(f"{path}: the table has a header and no rows.")
    return table


def read_cuts(manifest: Path, lengths: Lengths, tasks: Sequence[Task] = ()) -> list[Cut]:
    """With no `tasks`, a state sample gets its windows, and any other manifest prefix and event clips."""
    table = open_table(manifest, ["clip_id", "route", "t"])
    if len(table) > MAX_CLIPS:
        raise InputError(f"{manifest}: {len(table):,} clips is over the limit of {MAX_CLIPS:,}.")
    _check_ids(table)
    if not tasks:
        tasks = ["state"] if _is_state_sample(table) else ["prefix", "event"]
    times = read_times(table, "t")
    windows = _state_windows(table, times) if "state" in tasks else []

    cuts = []
    rows = zip(table.text("clip_id"), table.text("route"), times, strict=True)
    for index, (clip_id, route, t) in enumerate(rows):
        row = {"clip_id": clip_id, "route": route, "t": t}
        if "prefix" in tasks:
            cuts.append(Cut(**row, task="prefix", before=lengths.prefix))
        if "event" in tasks:
            cuts.append(Cut(**row, task="event", after=lengths.event, hold=STILL_SECONDS))
        if "state" in tasks:
            before, after = windows[index]
            cuts.append(Cut(**row, task="state", before=before, after=after))
    return cuts


def _is_state_sample(table: Table) -> bool:
    if table.has("set"):
        sets = table.text("set", optional=True).str.to_lowercase()
        return bool(sets.eq_missing("state").all())
    return table.has("state") or table.has("clip_start")


def _state_windows(table: Table, times: pl.Series) -> list[tuple[float, float]]:
    """The seconds before and after t. `state-sample` writes the registered window into its manifest."""
    if not table.has("clip_start") and not table.has("clip_end"):
        return [(STATE_BEFORE, STATE_AFTER)] * len(table)
    table.require("clip_start", "clip_end")
    before = (times - read_times(table, "clip_start")).round(3)
    after = (read_times(table, "clip_end") - times).round(3)
    limit = MAX_CLIP_SECONDS
    table.refuse(~before.is_between(0, limit), "clip_start", f"is not within the {limit} s up to t.")
    table.refuse(~after.is_between(0, limit), "clip_end", f"is not within the {limit} s from t.")
    return list(zip(before, after, strict=True))


def _check_ids(table: Table) -> None:
    """An id becomes the name of a file that raters may see."""
    ids = table.text("clip_id")
    is_unfit = pl.Series([file_name(clip_id) != clip_id for clip_id in ids])
    table.refuse(is_unfit, "clip_id", "cannot name a file. Use up to 100 letters, digits, '-', '_' and '.'.")
    is_repeat = ~ids.str.to_lowercase().is_first_distinct()
    table.refuse(is_repeat, "clip_id", "is listed twice, perhaps in another letter case. Remove one row.")

    for column in ("route", "device"):
        if table.has(column):
            names = table.text(column, optional=True).fill_null("")
            tells = pl.Series([_holds(clip_id, name) for clip_id, name in zip(ids, names, strict=True)])
            table.refuse(tells, "clip_id", f"holds the clip's {column}. Give ids that tell a rater nothing.")


def _holds(clip_id: str, name: str) -> bool:
    """Whether the name is a word of the id. A bare number or a single letter may be there by chance."""
    if len(name) < 2 or name.isdigit():
        return False
    word = rf"(?<![a-z0-9]){re.escape(name.lower())}(?![a-z0-9])"
    return re.search(word, clip_id.lower()) is not None
