"""Checks a model's `mean` and `std` against the imagery that it will be given.

8-bit RGB is divided by 255 first, and has ImageNet's values by default. Kept bands are in the raster's own
units, for which no default could be right.
"""

from collections.abc import Mapping, Sequence
from typing import cast

from jobs.formats.bands import KeptBands
from jobs.inference.spec import Declared, DeclaredCoco, Entry
from jobs.notes.numbers import counted
from services.errors import InputError

_KEYS = ("mean", "std")


def check_flags(settings: Mapping[str, object], bands: KeptBands | None, role: str) -> None:
    """`settings` has the keys that the flags set for this model."""
    if bands and not all(key in settings for key in _KEYS):
        raise InputError(
            f"--model {role}: the imagery keeps {bands.summary}. Give --mean and --std as in the model's "
            f"training, each with {counted(bands.count, 'value')} in the raster's own units."
        )
    for key in _KEYS:
        if key in settings:
            _check_flag(f"--{key}", cast(Sequence[float], settings[key]), bands)


def _check_flag(flag: str, values: Sequence[float], bands: KeptBands | None) -> None:
    typed = ",".join(f"{value:g}" for value in values)
    given = f"{flag} {typed}"
    if bands:
        if len(values) != bands.count:
            raise InputError(
                f"{given}: has {counted(len(values), 'value')}, and the imagery keeps {bands.summary}. "
                "Give one for each band, or choose the model's bands with --keep-bands."
            )
    elif len(values) != 3:
        raise InputError(
            f"{given}: give 3 numbers, with commas between them, since the imagery is RGB. "
            "For other bands, read it with --keep-bands or --bands all."
        )
    elif flag == "--mean" and max(values) > 1:
        raise InputError(f"{given}: is taken from RGB / 255. Divide it, and --std, by 255.")


def entry_fault(entry: Entry | None, bands: KeptBands | None) -> str | None:
    """What is wrong with a protocol's entry for one model, if anything."""
    if isinstance(entry, Declared | DeclaredCoco):
        return None
    stated = entry.model_fields_set if entry else set()
    if bands and not stated.issuperset(_KEYS):
        return f"needs a mean and a std in the raster's units, since the crops keep {bands.summary}"
    if bands and getattr(entry, "scaling", None) == "preprocessor":
        return 'needs "scaling": "protocol", since its preprocessor scales only 8-bit RGB'
    count = bands.count if bands else 3
    if entry and not len(entry.mean) == len(entry.std) == count:
        return f"needs {count} values in its mean and in its std, one for each band"
    return None
