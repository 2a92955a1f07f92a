"""A job's results as a document, some tables and a page of sections, for a job with no template of its own.

A plan describes its results as a `Publication`. `jobs.runtime.publication.report_of` makes that its report.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from jobs.notes import Note
from jobs.reports.answer import Answer
from jobs.reports.sheet import Row, Sheet


@dataclass(frozen=True)
class Section:
    """A part of the page: its paragraphs, then its list, its figure, its table and its own parts."""

    title: str
    text: Sequence[str] = ()
    sheet: Sheet | None = None
    figure: Markup | None = None
    parts: Sequence["Section"] = ()
    folded: bool = False  # closed until the reader opens it
    bullets: Sequence[str] = ()


@dataclass(frozen=True)
class Publication:
    title: str
    main: str  # the name of the JSON file that holds `document` and the cautions
    document: Mapping[str, object]
    answer: Answer  # the first screen of the page
    lead: Sequence[str]  # the first lines of the page and of the terminal's summary
    cautions: Sequence[Note]
    sections: Sequence[Section]
    tables: Mapping[str, Sheet]  # by the name of the CSV file
    summary: Sheet  # the table that the terminal shows
    other_files: Mapping[str, bytes] = field(default_factory=dict)  # published as they are
    gates: Sequence[Note] = ()  # those that are not met
    # A table is often copied out of its report. These go with it, as columns and as the page's caption.
    stamp: Row = field(default_factory=dict)
    caption: str = ""
    closing_lines: Sequence[str] = ()  # for the terminal, after the cautions
    in_full: Section | None = None  # stands on the page in place of a lead that is too dense to read
