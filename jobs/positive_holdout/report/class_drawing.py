"""Gives each class a colour, and paints a crop's labels and each model's errors in them."""

import colorsys
from collections.abc import Sequence

import numpy as np

from jobs.formats.crops import IGNORED, Pixels
from jobs.reports.textures import TEXTURES, Texture

Colour = tuple[int, int, int]

UNSCORED_COLOUR = (20, 20, 20)
LABEL_OPACITY = 150
ERROR_OPACITY = 235
VEIL_OPACITY = 110  # dims the rest of the photograph, so that errors stand out

# These stay apart with the common kinds of colour blindness, as far as so many can.
_FIRST_COLOURS = [
    (0, 114, 178),
    (230, 159, 0),
    (0, 158, 115),
    (240, 228, 66),
    (204, 121, 167),
    (86, 180, 233),
    (213, 94, 0),
    (130, 60, 200),
    (235, 235, 235),
    (130, 85, 40),
]
_GOLDEN_TURN = 0.381966  # of the colour wheel, which keeps any run of hues well apart


def class_colour(place: int) -> Colour:
    """Of the class with the `place`-th smallest value."""
    if place < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[place]
    brightness = 1.0 if place % 2 else 0.7
    red, green, blue = colorsys.hsv_to_rgb(place * _GOLDEN_TURN % 1, 0.75, brightness)
    return round(255 * red), round(255 * green), round(255 * blue)


def class_texture(place: int) -> Texture:
    return TEXTURES[place % len(TEXTURES)]


def class_layers(
    mask: Pixels, predictions: Sequence[Pixels], class_values: Sequence[int]
) -> list[tuple[Pixels, list[int]]]:
    """The labels, and then each model's wrong pixels in the colours of what it took them for.

    A layer is an array of indices, and their palette as red, green, blue and alpha.
    """
    unscored = len(class_values)
    places = np.full(IGNORED + 1, unscored, np.uint8)
    places[list(class_values)] = np.arange(len(class_values))
    layers = [(places[mask], _palette(len(class_values), LABEL_OPACITY))]

    # Among the errors, the last entry is for all that is no error.
    palette = _palette(len(class_values), ERROR_OPACITY)
    palette[-1] = VEIL_OPACITY
    for prediction in predictions:
        is_wrong = (prediction != mask) & (mask != IGNORED)
        indices = np.where(is_wrong, places[prediction], np.uint8(unscored))
        layers.append((indices, palette))
    return layers


def _palette(classes: int, opacity: int) -> list[int]:
    palette: list[int] = []
    for place in range(classes):
        palette += [*class_colour(place), opacity]
    return [*palette, *UNSCORED_COLOUR, ERROR_OPACITY]
