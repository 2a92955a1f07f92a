"""Parsers for the options whose text needs more than a type."""

import re
from collections.abc import Collection

from jobs.ink_validation.spec import (
    ALPHA,
    AS_TAGGED,
    CONTROLS,
    MAX_CONTROLS,
    NO_NODATA,
    LabelScale,
    MaskRule,
    Reading,
    control_input,
    is_drawn,
    role_of,
    typed_name,
)
from services.errors import InputError

MAX_NAME_LENGTH = 100
MAX_TEXT_LENGTH = 2000
MAX_INPUTS_NAMED = 12
MAX_WINDOW_SIDE = 1_000_000


def check_text(flag: str, text: str | None, limit: int = MAX_TEXT_LENGTH) -> None:
    if text is None:
        return
    is_one_line = text.strip() and text.isprintable()
    if not is_one_line or len(text) > limit:
        raise InputError(f"{flag} is {text[:limit]!r}. Give one line of 1 to {limit:,} characters.")


def check_url(flag: str, url: str | None) -> None:
    check_text(flag, url)
    if url is not None and not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:\S", url):
        raise InputError(f"{flag} is {url!r}. Give a whole URL, with its scheme, such as https://.")


def check_share(flag: str, value: float | None) -> None:
    if value is not None and not 0 <= value <= 1:
        raise InputError(
            f"{flag} is {value:g}. Give a number from 0 to 1: it is compared with the scaled values, "
            "so 0.5 lies between 127 and 128 of 255."
        )


def check_label_rule(scale: LabelScale, threshold: float | None) -> None:
    if scale == "binary" and threshold is not None:
        raise InputError("--label-threshold is for soft labels. Declare them with --label-scale, or drop it.")
    if scale != "binary" and threshold is None:
        raise InputError(f"--label-scale {scale} needs an explicit --label-threshold, such as 0.5.")
    check_share("--label-threshold", threshold)


def check_mask_rule(rule: MaskRule, threshold: float | None) -> None:
    if threshold is None:
        return
    if rule == "positive":
        raise InputError("--mask-threshold and --mask-rule positive are two rules for the masks. Give one.")
    if not 0 <= threshold < 1:
        raise InputError(
            f"--mask-threshold is {threshold:g}. Give a share of the mask's largest value, from 0 to "
            "below 1, such as 0.5."
        )


def check_digest(flag: str, text: str | None) -> None:
    if text is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise InputError(f"{flag} is {text!r}. Give the 64 hexadecimal digits that sha256sum prints.")


def parse_window(text: str | None) -> tuple[int, int, int] | None:
    if text is None:
        return None
    parts = re.split(r"[xX×,]", text)
    if len(parts) != 3 or not all(map(_is_side, parts)):
        raise InputError(
            f"--model-window is {text!r}. Give Z, Y and X in voxels, each from 1 to {MAX_WINDOW_SIDE:,}, "
            "such as 17x256x256."
        )
    z, y, x = map(int, parts)
    return z, y, x


def _is_side(text: str) -> bool:
    is_number = re.fullmatch(r"[0-9]{1,9}", text.strip())
    return bool(is_number) and 1 <= int(text) <= MAX_WINDOW_SIDE


def parse_controls(texts: list[str]) -> dict[str, str]:
    """Each control's path as typed, in the order of their names."""
    if len(texts) > MAX_CONTROLS:
        raise InputError(f"There are {len(texts):,} controls, and the limit is {MAX_CONTROLS}.")
    controls = {}
    file_names = set()
    for text in texts:
        name, _, path = text.partition("=")
        name = name.strip()
        if not name or not path:
            raise InputError(f"--control is {text!r}. Give NAME=FILE, such as adjacent-winding=winding.tif.")
        check_text("A control's name", name, MAX_NAME_LENGTH)
        # A bundle holds a file for each, and some file systems ignore letter case.
        file_name = control_input(name).lower()
        if file_name in file_names:
            raise InputError(f"Two controls are named {name!r}. Give each its own name.")
        file_names.add(file_name)
        controls[name] = path
    return dict(sorted(controls.items()))


def parse_readings(
    inputs: Collection[str], nodata: list[str], paint_in_alpha: list[str], ignore_orientation: bool
) -> dict[str, Reading]:
    """How to read each of the `inputs` of which the user has said anything."""
    stated_nodata = _parse_nodata(inputs, nodata)
    painted = set()
    for typed in paint_in_alpha:
        for name in inputs_named(typed, inputs, "--paint-in-alpha"):
            if not is_drawn(name):
                raise InputError(f"--paint-in-alpha is {typed!r}, but it is only for the labels and masks.")
            if stated_nodata.get(name) == ALPHA:
                raise InputError(f"The alpha of {typed} cannot be both its paint and its nodata. Say one.")
            painted.add(name)

    readings = {}
    for name in sorted(inputs):
        reading = Reading(
            nodata=stated_nodata.get(name),
            is_paint=name in painted,
            as_stored=ignore_orientation,
        )
        if reading != AS_TAGGED:
            readings[name] = reading
    return readings


def _parse_nodata(inputs: Collection[str], texts: list[str]) -> dict[str, str]:
    stated: dict[str, str] = {}
    for text in texts:
        typed, _, typed_value = text.rpartition("=")
        value = nodata_value(typed_value)
        if not typed or value is None:
            raise InputError(
                f"--nodata is {text!r}. Give INPUT=VALUE, where the value is a number, nan, {ALPHA} or "
                f"{NO_NODATA}, such as labels=255."
            )
        for name in inputs_named(typed, inputs, "--nodata"):
            if stated.setdefault(name, value) != value:
                raise InputError(f"--nodata gives {typed_name(name)} two values. Give it one.")
    return stated


def nodata_value(text: str) -> str | None:
    """In one spelling, so that 255 and 255.0 make the same run."""
    word = text.strip().lower().replace("−", "-")
    if word in (ALPHA, NO_NODATA):
        return word
    try:
        return repr(float(word)).removesuffix(".0")
    except ValueError:
        return None


def inputs_named(typed: str, inputs: Collection[str], flag: str) -> list[str]:
    """`controls` names them all, and `controls/NAME` one. So in a ranking `labels` names every segment's."""
    typed = typed.strip()
    spellings = [typed, typed.lower().replace("-", "_")]
    if typed.startswith(f"{CONTROLS}/"):
        spellings.append(control_input(typed.removeprefix(f"{CONTROLS}/")))
    for spelling in spellings:
        names = [name for name in inputs if f"{name}/".startswith(f"{spelling}/")]
        if names or spelling == CONTROLS:
            return names
    known = list(inputs)
    if len(known) > MAX_INPUTS_NAMED:
        known = list(dict.fromkeys(map(role_of, inputs)))
    listed = ", ".join(map(typed_name, known))
    raise InputError(f"{flag} names {typed!r}, which is no input of this run. Give one of: {listed}.")
