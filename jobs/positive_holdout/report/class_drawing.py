"""Gives each class a colour, and paints a crop's labels and each model's errors in them."""

from collections.abc import Sequence

import numpy as np

from jobs.formats.crops import IGNORED, Pixels
from jobs.reports.colours import NEAR_BLACK, Colour, colours_of
from jobs.reports.textures import TEXTURES, Texture

UNSCORED_COLOUR = (20, 20, 20)
LABEL_OPACITY = 150
ERROR_OPACITY = 235
VEIL_OPACITY = 110  # dims the rest of the photograph, so that errors stand out

_FOR_NEAR_BLACK = (130, 60, 200)  # a class must not look like the veil, or like unscored pixels


def class_colours(class_values: Sequence[int]) -> list[Colour]:
    """In the order of the values."""
    by_value = colours_of(class_values)
    colours = [by_value[value] for value in class_values]
    return [_FOR_NEAR_BLACK if colour == NEAR_BLACK else colour for colour in colours]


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
    layers = [(places[mask], _palette(class_values, LABEL_OPACITY))]

    # Among the errors, the last entry is for all that is no error.
    palette = _palette(class_values, ERROR_OPACITY)
    palette[-1] = VEIL_OPACITY
    for prediction in predictions:
        is_wrong = (prediction != mask) & (mask != IGNORED)
        indices = np.where(is_wrong, places[prediction], np.uint8(unscored))
        layers.append((indices, palette))
    return layers


def _palette(class_values: Sequence[int], opacity: int) -> list[int]:
    palette: list[int] = []
    for colour in class_colours(class_values):
        palette += [*colour, opacity]
    return [*palette, *UNSCORED_COLOUR, ERROR_OPACITY]
