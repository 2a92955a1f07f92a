"""The scores table, checked and sorted once into blobs that all of a study's jobs reuse."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.tables import Table, read_table
from jobs.runtime import Stage
from jobs.stats.arrays import Floats, Integers
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.study import SCORE_COLUMNS, SPLITS
from jobs.warning_study.streams.timeline import MAX_ROUTES, TICKS_A_SECOND, Moments, moments_of, routes_of
from services.blobs import Blobs
from services.digests import Digest, digest_json
from services.errors import InputError, Problems

MAX_REGIMES = 20
MAX_SCORE = 1e30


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
    scores: dict[str, Digest]


class Scores(BaseModel, frozen=True):
    routes: list[str]
    devices: dict[str, list[str | None]]  # by split, each route's device
    streams: dict[str, dict[str, Stream]]  # by split and regime

    @cached_property
    def route_numbers(self) -> dict[str, int]:
        return {route: number for number, route in enumerate(self.routes)}

    @property
    def digest(self) -> str:
        """The same for the same rows, in any order and any file format."""
        arrays = {
            split: {regime: [each.moments, each.speed, each.scores] for regime, each in streams.items()}
            for split, streams in self.streams.items()
        }
        return digest_json([self.routes, self.devices, arrays])


def put_array(blobs: Blobs, array: NDArray[np.generic]) -> str:
    return blobs.put(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())


def get_moments(blobs: Blobs, digest: str) -> Moments:
    return np.frombuffer(blobs.read(digest), dtype="<i8")


def get_floats(blobs: Blobs, digest: str) -> Floats:
    return np.frombuffer(blobs.read(digest), dtype="<f8")


def timeline_of(table: Table) -> tuple[list[str], Moments]:
    routes, numbers = columns.coded(table.text("route"))
    if len(routes) > MAX_ROUTES:
        raise InputError(f"{table.where}: {len(routes):,} routes is over the limit of {MAX_ROUTES:,}.")
    return routes, moments_of(numbers, columns.seconds(table))


def in_order(table: Table, rows: Integers, moments: Moments) -> Integers:
    """The rows sorted by their moments, of which none may come twice."""
    rows = rows[np.argsort(moments[rows], kind="stable")]
    if len(repeats := np.flatnonzero(np.diff(moments[rows]) == 0)):
        is_repeat = np.zeros(len(table), dtype=bool)
        is_repeat[rows[repeats + 1]] = True
        first = table.row_numbers[rows[repeats[np.argmin(rows[repeats + 1])]]]
        table.refuse(is_repeat, "t", f"is a duplicate time on its route (the first repeats row {first}).")
    return rows


def devices_of_routes(
    table: Table, routes: int, moments: Moments, row_sets: Sequence[Integers]
) -> list[list[str | None]]:
    """For each set of rows, each route's device."""
    devices, codes = columns.coded(table.text("device"))
    found = []
    for rows in row_sets:
        route_of_row, device_of_route = routes_of(moments[rows]), np.full(routes, -1)
        device_of_route[route_of_row[::-1]] = codes[rows[::-1]]
        is_astray = np.zeros(len(table), dtype=bool)
        is_astray[rows] = device_of_route[route_of_row] != codes[rows]
        table.refuse(is_astray, "route", "is on another device in an earlier row. Give each its own name.")
        found.append([devices[code] if code >= 0 else None for code in device_of_route])
    return found


def _usual_gap(moments: Moments) -> float | None:
    gaps = np.diff(moments)[np.diff(routes_of(moments)) == 0]
    return float(np.median(gaps)) / TICKS_A_SECOND if len(gaps) else None


def read_scores(shard: ScoresFile, blobs: Blobs) -> Scores:
    expected = [*SCORE_COLUMNS, *shard.systems]
    table = read_table(blobs.path(shard.scores), "scores", expected)
    table.require(*expected)
    columns.require_rows(table)
    is_test = (columns.choice(table, "split", SPLITS, {"validation": "val"}) == "test").to_numpy()
    regimes, regime_codes = columns.coded_regimes(table, shard.regimes)
    if len(regimes) > MAX_REGIMES:
        raise InputError(f"scores: {len(regimes):,} regimes is over the limit of {MAX_REGIMES}.")
    routes, moments = timeline_of(table)
    splits = {"val": ~is_test, "test": is_test}
    parts = {
        (split, regime): in_order(table, rows, moments)
        for split, is_in_split in splits.items()
        for code, regime in enumerate(regimes)
        if len(rows := np.flatnonzero(is_in_split & (regime_codes == code)))
    }
    devices = devices_of_routes(
        table, len(routes), moments, [np.flatnonzero(each) for each in splits.values()]
    )

    stored, problems = {}, Problems()
    for name in ("speed", *shard.systems):
        with problems.collect():
            values = table.numbers(name).to_numpy()
            table.refuse(np.abs(values) > MAX_SCORE, name, f"is beyond the limit of {MAX_SCORE:g}.")
            stored[name] = {part: put_array(blobs, values[rows] + 0.0) for part, rows in parts.items()}
    problems.raise_any()
    streams: dict[str, dict[str, Stream]] = {split: {} for split in splits}
    for split, regime in parts:
        timeline = moments[parts[split, regime]]
        streams[split][regime] = Stream(
            rows=len(timeline),
            usual_gap=_usual_gap(timeline),
            moments=put_array(blobs, timeline),
            speed=stored["speed"][split, regime],
            scores={system: stored[system][split, regime] for system in shard.systems},
        )
    return Scores(routes=routes, devices=dict(zip(splits, devices, strict=True)), streams=streams)


READ_SCORES = Stage(
    name="read-scores", version=1, arguments=ScoresFile, result=Scores, compute=read_scores, checks_input=True
)
