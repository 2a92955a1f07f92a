"""Synthetic aerial crops: houses on grass, with solar panels and things that look like them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from jobs.formats.crops import Pixels

Corners = list[tuple[int, int]]

_ROOFS = ((150, 84, 66), (124, 72, 60), (132, 130, 128), (86, 88, 94), (172, 112, 80))
_PANELS = ((34, 52, 104), (44, 66, 122), (30, 40, 74), (72, 92, 134))
_WEATHERED_PANEL = (58, 60, 68)  # rare, and nearly the colour of a slate roof


@dataclass(frozen=True)
class Scene:
    image: Pixels
    mask: Pixels  # 1 on panels
    panels: list[Corners]


class _Painter:
    def __init__(self, random: np.random.Generator, side: int) -> None:
        self.random = random
        self.side = side
        patches = np.clip(random.normal((92, 116, 72), 9, (6, 6, 3)), 0, 255).astype(np.uint8)
        self.picture = Image.fromarray(patches).resize((side, side), Image.Resampling.BICUBIC)
        self.pen = ImageDraw.Draw(self.picture)
        turn = random.uniform(0, np.pi)
        self._axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        self._centre = side * random.uniform(0.46, 0.54, 2)

    def box(self, left: float, top: float, right: float, bottom: float) -> Corners:
        """A rectangle in the house's own axes, in fractions of the crop's side."""
        corners: NDArray[np.float64] = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        return [(round(x), round(y)) for x, y in self._centre + self.side * corners @ self._axes]

    def shade(self, colour: tuple[int, int, int], factor: float = 1) -> tuple[int, ...]:
        return tuple(int(np.clip(factor * each + self.random.normal(0, 4), 0, 255)) for each in colour)

    def grounds(self) -> None:
        self.pen.polygon(self.box(-1, 0.36, 1, 0.5), fill=self.shade((150, 148, 142)))
        for x, y, radius in self.random.uniform((0, 0, 0.03), (1, 1, 0.08), (7, 3)) * self.side:
            self.pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=self.shade((48, 78, 46)))
        if self.random.random() < 0.4:  # a pool
            self.pen.polygon(self.box(-0.2, -0.42, 0.05, -0.3), fill=self.shade((62, 120, 168)))
        if self.random.random() < 0.5:  # a dark blue car
            self.pen.polygon(self.box(0.1, 0.39, 0.3, 0.47), fill=self.shade((44, 56, 96)))

    def house(self) -> None:
        roof = _ROOFS[self.random.integers(len(_ROOFS))]
        self.pen.polygon(self.box(-0.29, -0.2, 0.36, 0.28), fill=self.shade((40, 54, 52)))
        self.pen.polygon(self.box(-0.32, -0.23, 0.32, 0), fill=self.shade(roof, 1.12))
        self.pen.polygon(self.box(-0.32, 0, 0.32, 0.23), fill=self.shade(roof, 0.88))

    def array(self, top: float) -> Corners:
        modules = int(self.random.integers(3, 8))
        left = self.random.uniform(-0.29, 0.29 - 0.07 * modules)
        colour = (
            _WEATHERED_PANEL if self.random.random() < 0.1 else _PANELS[self.random.integers(len(_PANELS))]
        )
        for module in range(modules):
            corners = self.box(left + 0.07 * module, top, left + 0.07 * (module + 1), top + 0.16)
            self.pen.polygon(corners, fill=self.shade(colour), outline=self.shade(colour, 1.45))
        return self.box(left, top, left + 0.07 * modules, top + 0.16)


def paint_scene(random: np.random.Generator, side: int) -> Scene:
    painter = _Painter(random, side)
    painter.grounds()
    painter.house()
    panels = [painter.array(top) for top in (0.035, -0.195)[: random.integers(1, 3)]]
    mask = Image.new("L", (side, side))
    for panel in panels:
        ImageDraw.Draw(mask).polygon(panel, fill=1)
    blurred = np.asarray(painter.picture.filter(ImageFilter.GaussianBlur(0.6)))
    lit = blurred * random.uniform(0.8, 1.2) + random.normal(0, 3, blurred.shape)
    return Scene(np.clip(lit, 0, 255).astype(np.uint8), np.asarray(mask), panels)
