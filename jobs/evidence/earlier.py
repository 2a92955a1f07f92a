"""Makes this release's result files comparable with those that an earlier release published.

The recomputed file loses the fields and the notes that were added since. Its sentences become those of
release 0.1.0 where the bundle has no codes. Where it has codes, the sentences on both sides are blanked.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from jobs.evidence.methods import FIRST_WITH_CODES, additions_of
from jobs.evidence.methods.addition import Addition
from jobs.formats.tables.writing import inert
from jobs.notes import first_release, joined
from jobs.notes.fields import CODE_FIELDS
from jobs.notes.note import from_code

Rows = list[list[Any]]  # of a CSV file, with the header first

SENTENCE_FIELDS = {codes: sentences for sentences, codes in CODE_FIELDS.items()}
_ANY_SENTENCE = "a sentence"


class EarlierMethod:
    """One job's files as an earlier release wrote them. The `align` methods change their arguments."""

    def __init__(self, job: str, version: int) -> None:
        self._has_codes = version >= FIRST_WITH_CODES
        self._all: list[Addition] = []
        self._later: list[Addition] = []
        self._later_codes: set[str] = set()
        for added_in, addition in additions_of(job):
            self._all.append(addition)
            if added_in > version:
                self._later.append(addition)
                self._later_codes.update(addition.codes)
        # The sentences that `align` has taken out of the recomputed files, because their codes came later.
        self.later_notes: list[str] = []

    def lacks_file(self, name: str) -> bool:
        for addition in self._later:
            for pattern in addition.files:
                if fnmatchcase(name, pattern):
                    return True
        return False

    def later_parameters(self, parameters: Mapping[str, Any]) -> Iterator[str]:
        """Those of a spec's parameters that this method version did not have."""
        for addition in self._later:
            for path in addition.parameters:
                if any(_last_step(path) in holder for holder in _holders(parameters, path)):
                    yield path

    def align_documents(self, name: str, published: Any, recomputed: Any) -> None:
        for path, value in self._later_rows(name):
            _remove_records(recomputed, path, value)
        for path in self._later_fields(name):
            if _last_step(path) not in SENTENCE_FIELDS:  # codes stay until their sentences are made
                _remove(recomputed, path)
        for path in self._code_fields(name):
            self._align_notes(path, published, recomputed)
        for path in self._later_fields(name):
            _remove(recomputed, path)

    def align_tables(self, name: str, published: Rows, recomputed: Rows) -> None:
        for column, value in self._later_rows(name):
            _remove_rows(recomputed, column, value)
        for column in self._code_fields(name):
            self._align_cells(column, published, recomputed)
        for column in self._later_fields(name):
            _remove_column(recomputed, column)

    def _later_rows(self, name: str) -> list[tuple[str, str]]:
        return [addition.rows[name] for addition in self._later if name in addition.rows]

    def _later_fields(self, name: str) -> list[str]:
        return _fields_of(name, self._later)

    def _code_fields(self, name: str) -> list[str]:
        paths = _fields_of(name, self._all)
        return [path for path in paths if _last_step(path) in SENTENCE_FIELDS]

    def _align_notes(self, path: str, published: Any, recomputed: Any) -> None:
        code_field = _last_step(path)
        sentence_field = SENTENCE_FIELDS[code_field]
        for holder in _holders(recomputed, path):
            if code_field not in holder or sentence_field not in holder:
                continue
            codes = self._without_later_notes(holder[code_field])
            sentences = _each_note(codes, self._sentence)
            is_one_text = isinstance(holder[sentence_field], str)  # as in a row of a table
            if is_one_text and isinstance(sentences, list):
                sentences = joined(sentences)
            if self._has_codes:
                sentences = _blanked(sentences)
            holder[code_field] = codes
            holder[sentence_field] = sentences

        if self._has_codes:
            for holder in _holders(published, path):
                if code_field in holder and sentence_field in holder:
                    holder[sentence_field] = _blanked(holder[sentence_field])

    def _align_cells(self, code_column: str, published: Rows, recomputed: Rows) -> None:
        sentence_column = SENTENCE_FIELDS[code_column]
        header, *rows = recomputed
        if code_column not in header:
            return
        codes_at = _last_index(header, code_column)
        sentences_at = _last_index(header, sentence_column)
        for row in rows:
            todays_codes = json.loads(row[codes_at] or "[]")
            codes = self._without_later_notes(todays_codes)
            sentences = _each_note(codes, self._sentence)
            row[codes_at] = json.dumps(codes) if codes else ""
            row[sentences_at] = inert(joined(sentences))
        if self._has_codes:
            _blank_column(published, sentence_column)
            _blank_column(recomputed, sentence_column)

    def _sentence(self, coded: dict[str, Any]) -> str:
        return _ANY_SENTENCE if self._has_codes else first_release.sentence_of(coded)

    def _without_later_notes(self, codes: Any) -> Any:
        """A note that came later is one that the earlier release could not have written."""
        if _is_note(codes):
            if codes["code"] not in self._later_codes:
                return codes
            self.later_notes.append(from_code(codes))
            return None
        if isinstance(codes, list):
            return [note for note in codes if self._without_later_notes(note)]
        if isinstance(codes, dict):
            kept = {}
            for name, inner in codes.items():
                remaining = self._without_later_notes(inner)
                if remaining is not None:
                    kept[name] = remaining
            return kept
        return codes


def _fields_of(name: str, additions: Sequence[Addition]) -> list[str]:
    """The fields that these additions gave to the file of this name."""
    paths: list[str] = []
    for addition in additions:
        paths += addition.fields.get(name, ())
    return paths


def _is_note(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("code"), str)


def _each_note(codes: Any, convert: Callable[[dict[str, Any]], str]) -> Any:
    """One note, a list of notes or a table of them, with each note converted."""
    if _is_note(codes):
        return convert(codes)
    if isinstance(codes, list):
        return [convert(note) for note in codes]
    if isinstance(codes, dict):
        return {name: _each_note(inner, convert) for name, inner in codes.items()}
    return None


def _blanked(sentences: Any) -> Any:
    """The words go and the shape stays, so a sentence that was deleted or emptied is still missed."""
    if isinstance(sentences, list):
        return [_blanked(each) for each in sentences]
    if isinstance(sentences, dict):
        return {name: _blanked(each) for name, each in sentences.items()}
    if isinstance(sentences, str) and sentences.strip():
        return _ANY_SENTENCE
    return sentences


def _last_step(path: str) -> str:
    return path.rpartition(".")[2]


def _holders(document: Any, path: str) -> Iterator[dict[str, Any]]:
    """Each object in which the path's last step would be a key."""
    return _objects_at(document, path.split(".")[:-1])


def _objects_at(value: Any, steps: Sequence[str]) -> Iterator[dict[str, Any]]:
    if not steps:
        if isinstance(value, dict):
            yield value
        return
    step, rest = steps[0], steps[1:]
    inner = []
    if step == "*" and isinstance(value, list):
        inner = value
    elif step == "*" and isinstance(value, dict):
        inner = list(value.values())
    elif isinstance(value, dict) and step in value:
        inner = [value[step]]
    for each in inner:
        yield from _objects_at(each, rest)


def _remove(document: Any, path: str) -> None:
    for holder in _holders(document, path):
        holder.pop(_last_step(path), None)


def _remove_records(document: Any, path: str, value: str) -> None:
    """`path` ends in a list, `*` and a key, as `results.*.estimand` does."""
    of_list, _, key = path.rpartition(".*.")
    for holder in _holders(document, of_list):
        records = holder[_last_step(of_list)]
        records[:] = [record for record in records if record[key] != value]


def _remove_rows(rows: Rows, column: str, value: str) -> None:
    index = _last_index(rows[0], column)
    rows[1:] = [row for row in rows[1:] if row[index] != value]


def _last_index(header: list[str], column: str) -> int:
    """Users name some columns, and ours come after theirs."""
    return max(index for index, name in enumerate(header) if name == column)


def _blank_column(rows: Rows, column: str) -> None:
    if not rows or column not in rows[0]:
        return
    index = _last_index(rows[0], column)
    for row in rows[1:]:
        if index < len(row):
            row[index] = _blanked(row[index])


def _remove_column(rows: Rows, column: str) -> None:
    if column in rows[0]:
        index = _last_index(rows[0], column)
        for row in rows:
            del row[index]
