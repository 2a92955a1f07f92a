"""Reads `--map-scale` and `--map-offset`, which declare where a map of scores lies on its labels."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from jobs.formats.maps.base import MAX_SIDE
from jobs.ink_validation.inputs.options import inputs_named
from jobs.ink_validation.spec import MAX_MAP_SCALE, is_drawn, typed_name
from services.errors import InputError

Value = TypeVar("Value")
Offset = tuple[float, float]

SCALE_ADVICE = (
    f"Give the labels' pixels along one pixel of the map, from 1/{MAX_MAP_SCALE} to {MAX_MAP_SCALE}: "
    "2 for a map of half their size."
)
OFFSET_ADVICE = "Give Y,X: the labels' row and column at the map's top-left corner, such as 32,32 or -8,0."


@dataclass(frozen=True)
class Declaration:
    scale: float = 1.0
    offset: Offset = (0.0, 0.0)


def is_scale(value: float) -> bool:
    return 1 / MAX_MAP_SCALE <= value <= MAX_MAP_SCALE


def is_offset(value: float) -> bool:
    return abs(value) <= MAX_SIDE


def parse_declarations(
    inputs: Collection[str], scales: list[str], offsets: list[str]
) -> dict[str, Declaration]:
    """By input. A value with no `INPUT=` is for every map of scores that is given none of its own."""
    scale_of = _by_input("--map-scale", scales, inputs, _scale, SCALE_ADVICE)
    offset_of = _by_input("--map-offset", offsets, inputs, _offset, OFFSET_ADVICE)
    declarations = {}
    for name in sorted({*scale_of, *offset_of}):
        declarations[name] = Declaration(
            scale=scale_of.get(name, Declaration.scale),
            offset=offset_of.get(name, Declaration.offset),
        )
    return declarations


def _by_input(
    flag: str, texts: list[str], inputs: Collection[str], parse: Callable[[str], Value | None], advice: str
) -> dict[str, Value]:
    general: dict[str, Value] = {}
    own: dict[str, Value] = {}
    for text in texts:
        typed, _, typed_value = text.rpartition("=")
        value = parse(typed_value)
        if value is None:
            raise InputError(f"{flag} is {text!r}. {advice}")
        names = [name for name in inputs if not is_drawn(name)]
        if typed:
            names = inputs_named(typed, inputs, flag)
        stated = own if typed else general
        for name in names:
            if is_drawn(name):
                raise InputError(f"{flag} is {text!r}, but it is only for a prediction or a control.")
            if stated.setdefault(name, value) != value:
                raise InputError(f"{flag} gives {typed_name(name)} two values. Give it one.")
    return general | own


def _scale(text: str) -> float | None:
    value = _number(text)
    return value if value is not None and is_scale(value) else None


def _offset(text: str) -> Offset | None:
    typed_row, _, typed_column = text.partition(",")
    row = _number(typed_row)
    column = _number(typed_column)
    if row is None or column is None or not (is_offset(row) and is_offset(column)):
        return None
    return row, column


def _number(text: str) -> float | None:
    """A decimal, or a fraction such as 1/3."""
    text = text.strip().replace("−", "-")
    try:
        return float(Fraction(text)) if "/" in text else float(text)
    except (ValueError, ZeroDivisionError, OverflowError):
        return None
