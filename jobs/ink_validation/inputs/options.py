"""Parsers for the options whose text needs more than a type."""

import re

from jobs.ink_validation.spec import MAX_CONTROLS, LabelScale, control_input
from services.errors import InputError

MAX_NAME_LENGTH = 100
MAX_TEXT_LENGTH = 2000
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
