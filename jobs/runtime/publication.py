"""Turns a `Publication`, which describes a job's results, into the `Report` that the reducer publishes."""

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import codes_cell, with_codes
from jobs.notes.fields import CODE_FIELDS
from jobs.reports.publication import Publication
from jobs.reports.sheet import Row, Sheet, notes_in
from jobs.runtime.job import Report, Summary


def report_of(publication: Publication) -> Report:
    document = {**publication.document, **with_codes("cautions", publication.cautions)}
    files = {publication.main: dump_json(document), **publication.other_files}
    for name, sheet in publication.tables.items():
        files[name] = as_csv(sheet, publication.stamp)

    cautions = [f"Caution: {caution}" for caution in publication.cautions]
    summary = Summary(
        lines=[*publication.lead, *cautions, *publication.closing_lines],
        columns=publication.summary.headings(),
        rows=publication.summary.shown(),
    )
    return Report(
        main=publication.main,
        summary=summary,
        answer=publication.answer,
        template="publication.html",
        context={
            "title": publication.title,
            "lead": publication.lead,
            "in_full": publication.in_full,
            "cautions": publication.cautions,
            "sections": publication.sections,
            "caption": publication.caption,
        },
        files=files,
        unmet_gates=publication.gates,
    )


def as_csv(sheet: Sheet, stamp: Row) -> bytes:
    """The columns of codes come last, where they are out of a reader's way."""
    code_columns = [CODE_FIELDS[column] for column in sheet.note_columns]
    lines = []
    for row in sheet.rows:
        cells = [sheet.cell(row, column) for column in sheet.columns]
        codes = [codes_cell(notes_in(row[column])) for column in sheet.note_columns]
        lines.append([*cells, *stamp.values(), *codes])
    return write_csv([*sheet.columns, *stamp, *code_columns], lines)
