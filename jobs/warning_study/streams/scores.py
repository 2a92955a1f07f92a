"""The stage that checks the scores table, and sorts it once into blobs that all of a study's jobs reuse."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.tables import Table, doubts, read_table
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.stats.arrays import Floats, Integers
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.study import SCORE_COLUMNS
from jobs.warning_study.streams.rows import (
    devices_of_routes,
    in_order,
    in_test_split,
    regimes_of,
    timeline_of,
)
from jobs.warning_study.streams.timeline import Moments, usual_gap
from services.blobs import Blobs
from services.digests import Digest, digest_json
from services.errors import InputError, Problems

MAX_SCORE = 1e30
BELOW_EVERY_SCORE = -2 * MAX_SCORE  # where a missing score ranks, since it alerts at no threshold


class ScoresFile(BaseModel, frozen=True):
    scores: Digest
    systems: list[str]
    regimes: list[str]


class Stream(BaseModel, frozen=True):
    """One split of one regime, in the order of its moments. Each blob is a little-endian array."""

    rows: int
    usual_gap: float | None  # the median seconds from one row of a route to the next
    moments: Digest
    speed: Digest
    scores: dict[str, Digest]  # by system. A missing score is NaN
    missing: dict[str, int] = {}  # by system, the rows that have no score


class Scores(BaseModel, frozen=True):
    routes: list[str]
    devices: dict[str, list[str | None]]  # by split, each route's device
    streams: dict[str, dict[str, Stream]]  # by split and regime
    cautions: list[Note] = []  # about the table

    @cached_property
    def route_numbers(self) -> dict[str, int]:
        return {route: number for number, route in enumerate(self.routes)}

    @property
    def digest(self) -> str:
        """The same for the same rows, in any order and any file format."""
        arrays: dict[str, dict[str, object]] = {}
        for split, streams in self.streams.items():
            arrays[split] = {}
            for regime, stream in streams.items():
                arrays[split][regime] = [stream.moments, stream.speed, stream.scores]
        return digest_json([self.routes, self.devices, arrays])


def put_array(blobs: Blobs, array: NDArray[np.generic]) -> str:
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return blobs.put(little_endian.tobytes())


def get_moments(blobs: Blobs, digest: str) -> Moments:
    return np.frombuffer(blobs.read(digest), dtype="<i8")


def get_floats(blobs: Blobs, digest: str) -> Floats:
    return np.frombuffer(blobs.read(digest), dtype="<f8")


Part = tuple[str, str]  # a split and a regime


def read_scores(shard: ScoresFile, blobs: Blobs) -> Scores:
    expected = [*SCORE_COLUMNS, *shard.systems]
    table = read_table(blobs.path(shard.scores), "scores", expected)
    table.require(*expected)
    columns.require_rows(table)
    is_test = in_test_split(table)
    regimes, regime_codes = regimes_of(table, shard.regimes)
    routes, moments = timeline_of(table)

    splits = {"val": ~is_test, "test": is_test}
    parts: dict[Part, Integers] = {}
    for split, is_in_split in splits.items():
        for code, regime in enumerate(regimes):
            rows = np.flatnonzero(is_in_split & (regime_codes == code))
            if len(rows):
                parts[split, regime] = in_order(table, rows, moments)
    rows_of_splits = [np.flatnonzero(flags) for flags in splits.values()]
    val_devices, test_devices = devices_of_routes(table, len(routes), moments, rows_of_splits)

    stored = {}
    missing = {}
    cautions = []
    problems = Problems()
    for name in ("speed", *shard.systems):
        with problems.collect():
            values, suspects = _values(table, name)
            cautions += suspects
            stored[name] = {part: put_array(blobs, values[rows]) for part, rows in parts.items()}
            missing[name] = _count_missing(values, name, parts)
    problems.raise_any()

    cautions += doubts.of_ids(table.where, "device", [*val_devices, *test_devices])
    cautions += doubts.of_ids(table.where, "route", routes)
    cautions += doubts.of_sheet(table)

    streams: dict[str, dict[str, Stream]] = {"val": {}, "test": {}}
    for part in parts:
        split, regime = part
        timeline = moments[parts[part]]
        streams[split][regime] = Stream(
            rows=len(timeline),
            usual_gap=usual_gap(timeline),
            moments=put_array(blobs, timeline),
            speed=stored["speed"][part],
            scores={system: stored[system][part] for system in shard.systems},
            missing={system: missing[system][part] for system in shard.systems},
        )
    return Scores(
        routes=routes,
        devices={"val": val_devices, "test": test_devices},
        streams=streams,
        cautions=cautions,
    )


def _values(table: Table, name: str) -> tuple[Floats, list[Note]]:
    """With a caution for any that looks like a code. A score may be missing, and a speed may not."""
    optional = name != "speed"
    numbers = table.numbers(name, optional=optional)
    values: Floats = numbers.fill_null(np.nan).to_numpy()
    is_too_large = np.abs(values) > MAX_SCORE
    table.refuse(is_too_large, name, f"is beyond the limit of {MAX_SCORE:g}.")
    suspects = doubts.of_measurements(table.where, numbers, optional=optional)
    return values + 0.0, suspects  # adding 0 gives −0 the bytes of 0


def _count_missing(values: Floats, name: str, parts: dict[Part, Integers]) -> dict[Part, int]:
    is_missing = np.isnan(values)
    counts = {}
    for (split, regime), rows in parts.items():
        counts[split, regime] = int(is_missing[rows].sum())
        if counts[split, regime] == len(rows):
            raise InputError(
                f"scores, column {name}: has no score in the {split} split of the regime {regime!r}. "
                "Fill the column in, or leave out that system or those rows."
            )
    return counts


READ_SCORES = Stage(
    name="read-scores",
    version=2,
    arguments=ScoresFile,
    result=Scores,
    compute=read_scores,
    checks_input=True,
)
