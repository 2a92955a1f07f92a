"""Places the tiles of a web map by the zoom, x and y in their names.

At zoom z, the square world of Web Mercator is cut into 2^z by 2^z tiles. Column x counts from the west,
and row y from the north. Nothing in a name says which number is which, so the user does.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jobs.formats.crops import Size
from jobs.formats.snapshot import Georeference
from services.errors import InputError

Order = Literal["z/x/y", "z/y/x", "x/y/z", "z/x/-y"]  # -y counts from the south, as TMS does

MAX_ZOOM = 30
WEB_MERCATOR = "EPSG:3857"
_WORLD_WIDTH = math.tau * 6_378_137
_DENSITY_SUFFIX = re.compile(r"@\dx$")  # a tile with more pixels for the same ground
_LETTERED = re.compile(r"(?<![a-z])([xyz])=?\d")
# One mark and at most the next axis's letter stand between two numbers: 18/7/9, 18_7_9 or z18-x7-y9.
_NUMBERS = re.compile(
    r"(?<!\d)(\d{1,10})([/_.,-]?[xyz]|[/_.,-])=?(\d{1,10})([/_.,-]?[xyz]|[/_.,-])=?(\d{1,10})\D*$"
)


@dataclass(frozen=True)
class WebTile:
    zoom: int
    x: int
    y: int  # from the north

    def georeference(self, size: Size) -> Georeference:
        width, height = size
        if width != height:
            raise InputError(f"is {width}×{height} pixels, and a web map's tile is square. Leave out --xyz.")
        side = _WORLD_WIDTH / 2**self.zoom
        west = self.x * side - _WORLD_WIDTH / 2
        north = _WORLD_WIDTH / 2 - self.y * side
        pixel = side / width
        return Georeference(crs=WEB_MERCATOR, transform=(pixel, 0, west, 0, -pixel, north))


def numbers_in(path: Path) -> list[int] | None:
    """The three numbers that end the path, if there are such."""
    name = _DENSITY_SUFFIX.sub("", path.with_suffix("").as_posix())
    found = _NUMBERS.search(name)
    if found is None:
        return None
    return [int(number) for number in found.group(1, 3, 5)]


def web_tile(path: Path, order: Order) -> WebTile:
    numbers = numbers_in(path)
    if numbers is None:
        raise InputError(
            "its path does not end in the three numbers that --xyz asks for, as 18/7/9.png does."
        )
    lettered = "/".join(_LETTERED.findall(path.with_suffix("").as_posix())[-3:])
    if sorted(lettered.split("/")) == ["x", "y", "z"] and lettered != order.replace("-", ""):
        raise InputError(f"the letters in its path give its numbers in the order {lettered}, not {order}.")
    by_axis = dict(zip(order.split("/"), numbers, strict=True))
    zoom = by_axis["z"]
    if zoom > MAX_ZOOM or max(numbers) >= 2**zoom:
        shown = "/".join(map(str, numbers))
        raise InputError(f"read as {order}, {shown} is no tile. Give --xyz the order of its numbers.")
    if "-y" in by_axis:
        last_row = 2**zoom - 1
        by_axis["y"] = last_row - by_axis["-y"]
    return WebTile(zoom, by_axis["x"], by_axis["y"])
