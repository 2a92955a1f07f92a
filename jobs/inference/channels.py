"""Checks the number of channels that a network gives against what the protocol reads from them."""

from jobs.inference.model import Model
from jobs.notes.numbers import counted
from services.errors import InputError

TARGET_OF_TWO = 1  # channel 0 is the background


def usual_output_channel(model: Model, channels: int) -> int | None:
    """What `register` records where the user names no channel."""
    if model.description is None or model.class_values:
        return None
    is_open = model.description.output_channel is None
    return TARGET_OF_TWO if is_open and channels == 2 else None


def check_channels(model: Model, channels: int, where: str) -> None:
    chosen = model.reading.output_channel
    gives = f"{where}: gives {counted(channels, 'channel')} for each pixel"
    if model.class_values:
        _check_classes(len(model.class_values), channels, chosen, gives)
    elif chosen is None and channels > 1:
        raise InputError(
            f"{gives}, and nothing says which is the target. Register it with --output-channel, from 0 to "
            f"{channels - 1}, or with --class NAME=VALUE for each channel."
        )
    elif chosen is not None and chosen >= channels:
        raise InputError(f"{gives}, so it has no --output-channel {chosen}. The first is 0.")


def _check_classes(classes: int, channels: int, chosen: int | None, gives: str) -> None:
    if chosen is not None:
        raise InputError(f"{gives}, and with classes the highest wins. Leave out --output-channel.")
    if classes != channels:
        raise InputError(
            f"{gives}, but there are {classes} classes. Give one --class for each channel, the "
            "background's too. Channel k is the class with the k-th smallest value."
        )
