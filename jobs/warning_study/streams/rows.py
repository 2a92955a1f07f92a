"""Reading a table with a row for each moment of each route: the scores, or a state validation's frame."""

from collections.abc import Sequence

import numpy as np

from jobs.formats.tables import Table
from jobs.stats.arrays import Flags, Integers
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.study import SPLITS
from jobs.warning_study.streams.timeline import MAX_ROUTES, Moments, moments_of, routes_of
from services.errors import InputError

MAX_REGIMES = 20
_NO_DEVICE = -1


def in_test_split(table: Table) -> Flags:
    splits = columns.choice(table, "split", SPLITS, aliases={"validation": "val"})
    return (splits == "test").to_numpy()


def regimes_of(table: Table, declared: Sequence[str]) -> tuple[list[str], Integers]:
    regimes, codes = columns.coded_regimes(table, declared)
    if len(regimes) > MAX_REGIMES:
        raise InputError(f"{table.where}: {len(regimes):,} regimes is over the limit of {MAX_REGIMES}.")
    return regimes, codes


def timeline_of(table: Table) -> tuple[list[str], Moments]:
    """The routes in order, and each row's moment."""
    routes, numbers = columns.coded(table.cluster_ids("route"))
    if len(routes) > MAX_ROUTES:
        raise InputError(f"{table.where}: {len(routes):,} routes is over the limit of {MAX_ROUTES:,}.")
    return routes, moments_of(numbers, columns.seconds(table))


def in_order(table: Table, rows: Integers, moments: Moments) -> Integers:
    """The rows sorted by their moments, of which none may come twice."""
    order = np.argsort(moments[rows], kind="stable")
    rows = rows[order]
    is_same = np.diff(moments[rows]) == 0
    if is_same.any():
        originals = rows[:-1][is_same]
        repeats = rows[1:][is_same]
        first = table.row_numbers[originals[np.argmin(repeats)]]
        complaint = f"is a duplicate time on its route (the first repeats row {first})."
        table.refuse(_marked(table, repeats), "t", complaint)
    return rows


def devices_of_routes(
    table: Table,
    routes: int,
    moments: Moments,
    row_sets: Sequence[Integers],
) -> list[list[str | None]]:
    """For each set of rows, each route's device, or None if the set has no row of that route."""
    devices, codes = columns.coded(table.cluster_ids("device"))
    found = []
    for rows in row_sets:
        row_routes = routes_of(moments[rows])
        row_devices = codes[rows]
        # The last write wins, so writing backwards leaves the device of each route's first row.
        device_of_route = np.full(routes, _NO_DEVICE)
        device_of_route[row_routes[::-1]] = row_devices[::-1]

        astray = rows[device_of_route[row_routes] != row_devices]
        complaint = "is on another device in an earlier row. Give each its own name."
        table.refuse(_marked(table, astray), "route", complaint)
        found.append([None if code == _NO_DEVICE else devices[code] for code in device_of_route])
    return found


def _marked(table: Table, rows: Integers) -> Flags:
    flags = np.zeros(len(table), dtype=bool)
    flags[rows] = True
    return flags
