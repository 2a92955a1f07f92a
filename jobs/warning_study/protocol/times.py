"""Finds the time at which a rating tool saved a record, under whatever key and in whatever form."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

# Parts of keys, in lower case and without separators. The time of a change comes before that of creation.
_KEYS = ("updated|modified|edited", "submitted|rated|saved", "timestamp", "created", "^(time|ts|date)$")
_ONLY_COUNTS_UP = re.compile("(updated|modified|submitted|created)(at|on)?|revision")
_FIRST_UNIX_TIME = 1e9  # in 2001. A smaller number is a duration, or a place in a video
_LAST_UNIX_TIME = 1e10  # a greater number is in thousandths of a second, or finer
_LONGEST = 80  # characters of a time

_DAYS_IN_WORDS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_TIME_OF_DAY = re.compile(
    r"T?(?P<hour>\d\d?):(?P<minute>\d\d)(:(?P<second>\d\d(\.\d+)?))?\s*(?P<half>[AaPp][Mm])?"
    r"\s*(?P<zone>[A-Z]{1,5})?\s*((?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(\s*\(.*\))?"
)
_HAS_A_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")

UNIVERSAL = "UTC"
DAY_FIRST = "%d %m"
MONTH_FIRST = "%m %d"
DATE_ORDERS = (DAY_FIRST, MONTH_FIRST)


@dataclass(frozen=True)
class Time:
    """3/1/2025 is one of two days, so a time has a value for each order of day and month that fits it."""

    seconds: Mapping[str, float]  # empty where it is a time, but cannot be read
    clock: str  # UNIVERSAL, or the name of a zone whose offset is not given, or nothing
    text: str


def time_of(extras: Mapping[str, object]) -> Time | None:
    values = _by_plain_key(extras)
    if isinstance(values.get("date"), str) and isinstance(values.get("time"), str):
        values["timestamp"] = values.get("timestamp") or f"{values['date']} {values['time']}"

    for part in _KEYS:
        for key, value in values.items():
            time = _as_time(key, value) if re.search(part, key) else None
            if time:
                return time

    for key, value in values.items():
        # A key in another language is known by its value.
        is_dated = isinstance(value, str) and _HAS_A_YEAR.search(value)
        time = _as_time(key, value) if is_dated or _ONLY_COUNTS_UP.fullmatch(key) else None
        if time and time.seconds:
            return time
    return None


def _by_plain_key(extras: Mapping[str, object]) -> dict[str, object]:
    """With the keys of inner objects, such as `meta.created_at` and MongoDB's `createdAt.$date`."""
    values: dict[str, object] = {}
    for key, value in extras.items():
        plain = re.sub(r"[\W_]", "", key.casefold())
        if not isinstance(value, dict):
            values[plain] = value
            continue
        for inner_key, inner in _by_plain_key(value).items():
            values.setdefault(plain if inner_key in ("date", "seconds") else inner_key, inner)
    return values


def _as_time(key: str, value: object) -> Time | None:
    text = str(value)[:_LONGEST]
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        return _from_text(value) if isinstance(value, str) else None
    number = float(text)
    if number < _FIRST_UNIX_TIME and not _ONLY_COUNTS_UP.fullmatch(key):
        return None
    while number > _LAST_UNIX_TIME:
        number /= 1000
    return Time(dict.fromkeys(DATE_ORDERS, number), UNIVERSAL, text)


def _from_text(text: str) -> Time | None:
    if len(text) > _LONGEST or not any(letter.isdigit() for letter in text):
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return Time(dict.fromkeys(DATE_ORDERS, seconds), UNIVERSAL if moment.tzinfo else "", text)

    since_midnight, clock = 0.0, ""
    time_of_day = _TIME_OF_DAY.search(text)
    if time_of_day:
        since_midnight, clock = _since_midnight(time_of_day)
    day = _WEEKDAY.sub("", _TIME_OF_DAY.sub(" ", text).replace(" at ", " "))
    day = " ".join(re.findall(r"[^\W_]+", day))

    by_order = {}
    for order in DATE_ORDERS:
        for form in ("%Y %m %d", f"{order} %Y", f"{order} %y", *_DAYS_IN_WORDS):
            with suppress(ValueError):
                midnight = datetime.strptime(day, form).replace(tzinfo=UTC)
                by_order[order] = midnight.timestamp() + since_midnight
                break
    if by_order or _HAS_A_YEAR.search(text):
        return Time(by_order, clock, text)
    return None


def _since_midnight(parts: re.Match[str]) -> tuple[float, str]:
    """In seconds, and the clock that they are on."""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
    seconds = 3600 * hour + 60 * int(parts["minute"]) + float(parts["second"] or 0)
    if parts["sign"]:
        offset = 3600 * int(parts["hours"]) + 60 * int(parts["minutes"] or 0)
        return (seconds - offset if parts["sign"] == "+" else seconds + offset), UNIVERSAL
    zone = parts["zone"] or ""
    return seconds, UNIVERSAL if zone in ("Z", "GMT") else zone
