"""The flags that say how a raster's pixels are read, for every command that reads imagery."""

from typing import Annotated

from typer import Option

from jobs.formats.imagery.conversion import NoData, PixelRules
from jobs.formats.imagery.keeping import Keep
from jobs.formats.number_lists import numbers
from services.errors import InputError

BandsFlag = Annotated[
    str | None,
    Option(metavar="R,G,B|all", help="The bands to read as RGB, from 1. all keeps every band as it is."),
]
KeepBandsFlag = Annotated[
    str | None, Option(metavar="N,N,...", help="Keep these bands, in this order and in their own type.")
]


def pixel_rules(
    bands: str | None, keep_bands: str | None, value_range: str | None, nodata: NoData
) -> PixelRules:
    if bands and keep_bands:
        raise InputError("--bands and --keep-bands both choose the bands. Give one.")
    keep: Keep
    if _is_all(bands) or _is_all(keep_bands):
        keep = "all"
    elif keep_bands:
        keep = _band_numbers(keep_bands, None, "--keep-bands")
    else:
        return PixelRules(_colour_bands(bands), _value_range(value_range), nodata)

    if value_range:
        raise InputError("--range scales to 8 bits, and kept bands stay in their own units. Leave it out.")
    return PixelRules(nodata=nodata, keep=keep)


def _is_all(text: str | None) -> bool:
    return text is not None and text.strip().lower() == "all"


def _colour_bands(text: str | None) -> tuple[int, ...] | None:
    if not text:
        return None
    try:
        numbers(text, 3, "--bands")
    except InputError as error:
        raise InputError(f"{error} To keep other bands than RGB, give --keep-bands or --bands all.") from None
    return _band_numbers(text, 3, "--bands")


def _band_numbers(text: str, count: int | None, flag: str) -> tuple[int, ...]:
    bands = numbers(text, count, flag)
    if not all(band >= 1 and band.is_integer() for band in bands):
        raise InputError(f"{flag} {text}: bands are counted from 1.")
    return tuple(int(band) for band in bands)


def _value_range(text: str | None) -> tuple[float, float] | None:
    if not text:
        return None
    low, high = numbers(text, 2, "--range")
    if low >= high:
        raise InputError(f"--range {text}: the first value must be the lower.")
    return low, high
