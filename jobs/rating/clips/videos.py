"""The table of videos: which files show each route, from which camera, and from when on."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from jobs.formats.tables import Table
from jobs.formats.tables.header import folded
from jobs.formats.tables.times import read_times
from jobs.rating.clips.cuts import microseconds, open_table
from services.errors import InputError

MAX_FILES = 1_000_000
MAX_CAMERAS = 9
MAX_FPS = 1000
START_COLUMNS = ("start", "start_time", "start_s", "start_seconds")
_LIKE_A_START = re.compile(r"start|begin|offset|^t_?0$|^t$|^time$")


class Video(BaseModel, frozen=True):
    path: Path
    start: int  # the time of its first frame on the route, in microseconds
    is_start_stated: bool = True  # otherwise the table has none, and 0 is assumed
    fps: float | None = None  # if given, frames are counted, and the file's own times are not read


class Camera(BaseModel, frozen=True):
    """One camera's files of one route, in order. Each takes over from the one before at its own start."""

    name: str
    videos: list[Video]
    next_video: Video | None = None  # the first of those that `during` left out at the end

    def during(self, begin: int, end: int) -> "Camera":
        """With only the files that a stretch of the route needs, so that no other is ever opened."""
        needed: list[Video] = []
        for video in self.videos:
            if video.start <= begin:
                needed = [video]
            elif video.start <= end:
                needed.append(video)
            else:
                return Camera(name=self.name, videos=needed, next_video=video)
        return Camera(name=self.name, videos=needed)


def read_videos(path: Path, only: Sequence[str] = ()) -> dict[str, list[Camera]]:
    """Each route's cameras: those in `only` and in that order, or else all, as the table first names them."""
    table = open_table(path, ["route", "file"])
    if len(table) > MAX_FILES:
        raise InputError(f"{path}: {len(table):,} files is over the limit of {MAX_FILES:,}.")
    routes = _routes(table)
    cameras = _camera_names(table)
    starts = _starts(table, routes)
    is_repeat = ~pl.DataFrame([routes, cameras, starts.fill_null(0)]).to_struct().is_first_distinct()
    complaint = (
        "has the same route, camera and start as an earlier file. Give each file its `start`, in seconds "
        "from the start of the route, or its `camera`."
    )
    table.refuse(is_repeat, "file", complaint)

    videos: dict[tuple[str, str], list[Video]] = defaultdict(list)
    folder = path.absolute().parent
    rows = zip(routes, cameras, table.text("file"), starts, _rates(table), strict=True)
    for route, camera, file, start, fps in rows:
        video = Video(
            path=folder / file, start=microseconds(start or 0), is_start_stated=start is not None, fps=fps
        )
        videos[route, camera].append(video)

    order = _camera_order(path, list(dict.fromkeys(cameras)), only)
    by_route: dict[str, list[Camera]] = {}
    for route in dict.fromkeys(routes):
        by_route[route] = []
        for name in order:
            in_order = sorted(videos.get((route, name), []), key=lambda video: video.start)
            if in_order or only:  # a camera that was asked for must not be left out silently
                by_route[route].append(Camera(name=name, videos=in_order))
    return by_route


def _routes(table: Table) -> pl.Series:
    """With two spellings, a route's clips would silently lack a camera or a file."""
    routes = table.cluster_ids("route")
    first_spellings: dict[str, str] = {}
    differs = [first_spellings.setdefault(name_key(route), route) != route for route in routes]
    table.refuse(pl.Series(differs), "route", "is spelled otherwise in an earlier row. Spell them alike.")
    return routes


def _camera_names(table: Table) -> pl.Series:
    if not table.has("camera"):
        return pl.Series("camera", [""] * len(table))
    names = table.text("camera", optional=True)
    if names.count():
        table.refuse(names.is_null(), "camera", "is missing, though other rows name their camera.")
    return names.fill_null("").str.to_lowercase()


def _camera_order(path: Path, known: list[str], only: Sequence[str]) -> list[str]:
    order = list(dict.fromkeys(name.lower() for name in only)) or known
    for name in order:
        if name not in known:
            raise InputError(f"--camera: {path} has no camera {name!r}.{nearest(name, known)}")
    if len(order) > MAX_CAMERAS:
        raise InputError(
            f"{path}: {len(order):,} cameras is over the limit of {MAX_CAMERAS}. Name each by what it shows, "
            "such as road or driver, or choose some with --camera."
        )
    return order


def _starts(table: Table, routes: pl.Series) -> pl.Series:
    """A start that went unread would shift every clip, and could show a rater what came after t."""
    columns = [name for name in START_COLUMNS if table.has(name)]
    if len(columns) > 1:
        raise InputError(f"{table.where}: has both {columns[0]} and {columns[1]}. Keep one.")
    if columns:
        starts = read_times(table, columns[0], optional=True)
        with_a_start = routes.filter(starts.is_not_null())
        is_in_doubt = starts.is_null() & routes.is_in(with_a_start.implode())
        table.refuse(is_in_doubt, columns[0], "is missing, though another file of its route has a start.")
        return starts

    for column in table.columns:
        if _LIKE_A_START.search(folded(column)):
            raise InputError(
                f"{table.where}, column {column}: if this is the time of each file's first frame, in seconds "
                "from the start of the route, call it `start`. If it is not, add a column `start`."
            )
    return pl.Series("start", [None] * len(table), dtype=pl.Float64)


def _rates(table: Table) -> list[float | None]:
    if not table.has("fps"):
        return [None] * len(table)
    rates = table.numbers("fps", optional=True)
    table.refuse(~rates.is_between(0.01, MAX_FPS), "fps", f"is not a frame rate from 0.01 to {MAX_FPS:,}.")
    return rates.to_list()
