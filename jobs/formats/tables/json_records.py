"""Reads a table from JSON: one object a line, or one array of objects."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from types import NoneType
from typing import IO, Any

import polars as pl

from jobs.formats.documents import check_storable, unique_keys
from jobs.formats.tables.cells import has_local_numbers
from jobs.formats.tables.header import column_names
from jobs.formats.tables.nesting import opened_record, parents_of
from jobs.formats.tables.table import ROW, Table, number_marks
from services.errors import InputError

ROWS_AT_ONCE = 20_000
ONE_OBJECT_A_ROW = 'Write one whole object a line, or one array of objects (in pandas: orient="records").'

Record = dict[str, Any]
Decode = Callable[[str], Any]
NumberedRecords = Iterator[tuple[int, Record]]
ReadRecords = Callable[[IO[bytes], Decode, str], NumberedRecords]

# Numbers keep their text, so that they are read like every other table's.
_decode_as_text = json.JSONDecoder(
    parse_float=str,
    parse_int=str,
    parse_constant=str,
    object_pairs_hook=unique_keys,
).decode
_decode_with_floats = json.JSONDecoder(parse_int=str).decode


def starts_json_lines(start: bytes) -> bool:
    """A comment or a Markdown fence may come first. It is then named as the fault that it is."""
    return re.match(rb'\{|(#|//|```).*\s+(\[\s*)?\{\s*"', start) is not None


def starts_json_array(start: bytes) -> bool:
    """A bracket alone could also start a CSV file's first column name, such as `[id]`."""
    return re.match(rb'\[\s*(\{|\[\s*["\d\-]|\]\s*$)', start) is not None


def read_json_lines(stream: IO[bytes], where: str, expected: Collection[str]) -> Table:
    return _read(_records_of_lines, stream, where, expected)


def read_json_array(stream: IO[bytes], where: str, expected: Collection[str]) -> Table:
    return _read(_records_of_array, stream, where, expected)


def _read(read_records: ReadRecords, stream: IO[bytes], where: str, expected: Collection[str]) -> Table:
    parents = parents_of(expected)

    def records(decode: Decode) -> NumberedRecords:
        stream.seek(0)
        for number, record in read_records(stream, decode, where):
            if parents:
                record = opened_record(record, parents)
            yield number, record

    frame, places = _as_frame(records(_decode_as_text), where)
    # Few tables have text such as "2,5", and only they are read again to tell their numbers from it.
    mixed = {}
    for key, place in places.items():
        if has_local_numbers(frame[place]):
            mixed[key] = place
    if mixed:
        frame = frame.with_columns(_number_marks(records(_decode_with_floats), mixed))
    return Table(frame.lazy(), column_names(list(places), where), where)


def _as_frame(records: NumberedRecords, where: str) -> tuple[pl.DataFrame, dict[str, str]]:
    """The cells as text, and each key's column among them."""
    places: dict[str, str] = {}
    frames = []
    while batch := dict(islice(records, ROWS_AT_ONCE)):
        keys: Record = {}
        for record in batch.values():
            keys.update(record)
        for key in keys:
            places.setdefault(key, str(len(places)))
        column_names(list(places), where)  # too many are refused before each gets a cell in every row

        columns = [pl.Series(ROW, list(batch), pl.UInt32)]
        for key in keys:
            cells = [record.get(key) for record in batch.values()]
            if not set(map(type, cells)) <= {str, NoneType}:  # most columns need no look at each cell
                cells = [_as_text(cell) for cell in cells]
            columns.append(pl.Series(places[key], cells, pl.String))
        frames.append(pl.DataFrame(columns))

    if not frames:
        raise InputError(f"{where}: the table is empty.")
    frame = pl.concat(frames, how="diagonal")
    _refuse_wrapped_table(frame, where)
    return frame, places


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value)


def _refuse_wrapped_table(frame: pl.DataFrame, where: str) -> None:
    """One object that holds whole columns, or a list of rows, would pass for a table of one row."""
    if len(frame) > 1:
        return
    cells = frame.drop(ROW).row(0)
    if all(cell and cell.startswith(("[", "{")) for cell in cells):
        raise InputError(f"{where}: one object, with the whole table inside it. {ONE_OBJECT_A_ROW}")


def _number_marks(records: NumberedRecords, places: dict[str, str]) -> list[pl.Series]:
    """For the column of each key, which of its cells are fractions in the JSON, and not text."""
    marks = defaultdict(list)
    for _, record in records:
        for key, place in places.items():
            is_number = isinstance(record.get(key), float)
            marks[number_marks(place)].append(is_number)
    return pl.DataFrame(marks).get_columns()


def _records_of_lines(stream: IO[bytes], decode: Decode, where: str) -> NumberedRecords:
    for number, line in enumerate(stream, start=1):
        if not line.strip():
            continue
        try:
            record = _load(line, decode)
        except (ValueError, RecursionError) as error:
            raise _invalid(f"{where}, row {number}", error) from None
        yield number, _require_object(record, where, number)


def _records_of_array(stream: IO[bytes], decode: Decode, where: str) -> NumberedRecords:
    try:
        records = _load(stream.read(), decode)
    except json.JSONDecodeError as error:
        raise _invalid(f"{where}, line {error.lineno}, column {error.colno}", error) from None
    except (ValueError, RecursionError) as error:
        raise _invalid(where, error) from None
    for number, record in enumerate(records, start=1):
        yield number, _require_object(record, where, number)


def _load(data: bytes, decode: Decode) -> Any:
    text = data.decode().removeprefix("\ufeff")  # the utf-8-sig codec costs much more a line
    value = decode(text)
    check_storable(value, text)
    return value


def _invalid(place: str, error: Exception) -> InputError:
    reason = error.msg if isinstance(error, json.JSONDecodeError) else str(error)
    return InputError(f"{place}: not valid JSON in UTF-8 ({reason}). {ONE_OBJECT_A_ROW}")


def _require_object(record: object, where: str, number: int) -> Record:
    if not isinstance(record, dict):
        raise InputError(f"{where}, row {number}: not a JSON object. {ONE_OBJECT_A_ROW}")
    return record
