"""Synthetic videos for the rating demo: a road, and a car ahead that brakes hard at each hazard."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import av
from PIL import Image, ImageDraw

WIDTH = 320
HEIGHT = 180
HORIZON = 70
RATE = 10  # frames a second
BRAKING_SECONDS = 5
SKIES = ["#a8cbe8", "#c9d6df", "#e8d3b0", "#8fb4d9"]
CARS = ["#30475e", "#e6e6e6", "#3f6b4f", "#222222", "#8a7a5c"]


def write_video(path: Path, route: str, start: float, seconds: float, hazards: Sequence[float]) -> None:
    """A stretch of the route from `start` on. `hazards` are their onsets on the route."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=RATE, options={"preset": "ultrafast"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = WIDTH, HEIGHT
        stream.thread_count = 1
        for number in range(round(seconds * RATE)):
            picture = _scene(route, round(start + number / RATE, 3), hazards)
            frame = av.VideoFrame.from_image(picture)  # type: ignore[no-untyped-call]
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def _scene(route: str, t: float, hazards: Sequence[float]) -> Image.Image:
    look = zlib.crc32(route.encode())
    picture = Image.new("RGB", (WIDTH, HEIGHT), SKIES[look % len(SKIES)])
    draw = ImageDraw.Draw(picture)
    middle = WIDTH / 2
    hill = (look + t) % (WIDTH + 200) - 100
    draw.ellipse([hill - 90, HORIZON - 25, hill + 90, HORIZON + 40], fill="#6f8f72")
    draw.rectangle([0, HORIZON, WIDTH, HEIGHT], fill="#7fa860")
    draw.polygon([(middle - 6, HORIZON), (middle + 6, HORIZON), (WIDTH, HEIGHT), (0, HEIGHT)], fill="#55595e")
    for dash in range(4):
        nearness = ((dash + 1.3 * t) / 4) % 1
        for side in (-1, 1):
            ends = [_on_road(side * 0.6, part**2) for part in (nearness, nearness + 0.08)]
            draw.line(ends, fill="white", width=1 + round(2 * nearness))

    since = next((t - onset for onset in hazards if 0 <= t - onset < BRAKING_SECONDS), None)
    closing = 0 if since is None else 1 - abs(2 * since / BRAKING_SECONDS - 1)
    _draw_car(draw, 0.25 + 0.6 * closing, CARS[look % len(CARS)], is_braking=since is not None)
    return picture


def _on_road(across: float, nearness: float) -> tuple[float, float]:
    """`across` runs from −1 to 1, and `nearness` from 0 at the horizon to 1 at the picture's foot."""
    return WIDTH / 2 * (1 + across * nearness), HORIZON + (HEIGHT - HORIZON) * nearness


def _draw_car(draw: ImageDraw.ImageDraw, nearness: float, colour: str, *, is_braking: bool) -> None:
    x, foot = _on_road(0, nearness)
    unit = 16 * nearness
    draw.rectangle([x - 4 * unit, foot - 3.5 * unit, x + 4 * unit, foot], fill=colour)
    draw.rectangle([x - 3 * unit, foot - 6 * unit, x + 3 * unit, foot - 3.5 * unit], "#1d2a35", colour)
    for left in (x - 3.8 * unit, x + 2 * unit):
        lamp = [left, foot - 3 * unit, left + 1.8 * unit, foot - 1.8 * unit]
        draw.rectangle(lamp, fill="#ff2a1a" if is_braking else "#5a2020")
