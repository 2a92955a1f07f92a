"""JSON Lines: one object a row."""

import json
from itertools import islice
from typing import IO, Any

import polars as pl

from jobs.formats.tables.header import column_names
from jobs.formats.tables.table import ROW, Table
from services.errors import InputError

LINES_AT_ONCE = 20_000


def read_json_lines(stream: IO[bytes], where: str) -> Table:
    places: dict[str, str] = {}
    frames = []
    numbered = ((number, line) for number, line in enumerate(stream, start=1) if line.strip())
    while batch := list(islice(numbered, LINES_AT_ONCE)):
        records = [_record(line, f"{where}, row {number}") for number, line in batch]
        keys = list(dict.fromkeys(key for record in records for key in record))
        for key in keys:
            places.setdefault(key, str(len(places)))
        column_names(list(places), where)
        cells = [
            pl.Series(places[key], [_text(record.get(key)) for record in records], pl.String) for key in keys
        ]
        frames.append(pl.DataFrame([pl.Series(ROW, [number for number, _ in batch], pl.UInt32), *cells]))
    return Table(pl.concat(frames, how="diagonal").lazy(), column_names(list(places), where), where)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return record


# Numbers keep their text, so that they are read like every other table's.
_decode = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_unique_keys
).decode


def _record(line: bytes, place: str) -> dict[str, Any]:
    try:
        record = _decode(line.decode("utf-8-sig"))
        if b"\\ud" in line.lower():
            json.dumps(record, ensure_ascii=False).encode()  # half of a surrogate pair cannot be stored
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
        raise InputError(
            f"{place}: not valid JSON in UTF-8 ({reason}). Write one whole object a line."
        ) from None
    if not isinstance(record, dict):
        raise InputError(f"{place}: not a JSON object. Write one whole object a line.")
    return record


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
