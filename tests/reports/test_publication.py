"""A job with no template of its own publishes sheets and sections."""

import csv
import io
import json

import pytest
from markupsafe import Markup

from jobs.notes.numbers import percent
from jobs.registry import JOBS
from jobs.reports.answer import Answer
from jobs.reports.outline import outline
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.reports.terms import TERMS
from jobs.runtime.publication import report_of
from jobs.stats import wordings

ROWS = [
    {"name": "=a", "share": 0.123456, "warnings": [wordings.ZERO_WIDTH(), wordings.NO_RESAMPLES()]},
    {"name": "b", "share": None, "warnings": []},
]
SENTENCES = " ".join(ROWS[0]["warnings"])
CODES = [{"code": "zero-width", "values": {}}, {"code": "no-interval-no-resamples", "values": {}}]


@pytest.fixture
def report():
    sheet = Sheet.of(ROWS, note_columns=["warnings"])
    publication = Publication(
        title="Shares",
        main="shares.json",
        document={"shares": sheet.records()},
        answer=Answer("One share is 12%.", Markup(), "two rows.", []),
        lead=["Two shares."],
        cautions=[wordings.NO_FREEDOM()],
        sections=[Section("All", sheet=sheet)],
        tables={"shares.csv": sheet},
        summary=sheet.only("name", "share"),
        stamp={"format": 1},
    )
    return report_of(publication)


def test_the_document_has_each_sentence_with_its_code(report):
    document = json.loads(report.files["shares.json"])
    assert document["shares"] == [
        {"name": "=a", "share": 0.123456, "warnings": SENTENCES, "warning_codes": CODES},
        {"name": "b", "share": None, "warnings": "", "warning_codes": []},
    ]
    assert document["caution_codes"] == [{"code": "no-interval-no-freedom", "values": {}}]


def test_a_table_has_its_stamp_and_then_its_codes(report):
    assert list(csv.reader(io.StringIO(report.files["shares.csv"].decode()))) == [
        ["name", "share", "warnings", "format", "warning_codes"],
        ["'=a", "0.123456", SENTENCES, "1", json.dumps(CODES)],
        ["b", "", "", "1", ""],
    ]


def test_the_terminal_gets_the_lead_the_cautions_and_rounded_figures(report):
    assert report.summary.lines == ["Two shares.", f"Caution: {wordings.NO_FREEDOM()}"]
    assert report.summary.rows == [["=a", "0.1235"], ["b", "–"]]


def test_a_columns_format_is_for_readers_and_not_for_files():
    sheet = Sheet.of(ROWS).only("share").showing(percent, "share")
    assert sheet.shown() == [["12.3%"], ["–"]]
    assert sheet.records()[0] == {"share": 0.123456}


@pytest.mark.parametrize(
    ("job", "explained"),
    [
        ("map-accuracy", []),
        ("positive-holdout", ["Crop"]),
        ("warning-study", ["Regime", "π", "S2", "Operating point", "Floor", "MDE"]),
    ],
)
def test_a_word_is_explained_only_where_it_has_that_meaning(job, explained):
    text = Markup("<p>A crop on the valley floor, in S2, has no interval. Regime val20: π, MDE.</p>")
    assert [term.name for term in outline(text, Markup(), job).answer_terms] == explained


def test_each_term_is_for_jobs_that_exist():
    for term in TERMS:
        assert set(term.only_in) <= set(JOBS)
