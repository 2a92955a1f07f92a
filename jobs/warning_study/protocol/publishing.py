"""How a study's jobs publish. Every table passes through here, and so carries both hashes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

from markupsafe import Markup

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes.numbers import count, number
from jobs.runtime import Report, Run, Summary
from jobs.warning_study.protocol import decisions
from jobs.warning_study.protocol.columns import TABLE_FORMAT
from jobs.warning_study.protocol.registration import Registration

JSON_FORMAT = 1
Row = Mapping[str, object]


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[str]
    rows: Sequence[Row]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        return cls(list(rows[0]) if rows else [], rows)

    def only(self, *columns: str) -> "Sheet":
        return Sheet(columns, self.rows)

    def headings(self) -> list[str]:
        return [column.replace("_", " ") for column in self.columns]

    def shown(self) -> list[list[str]]:
        return [[_shown(row[column]) for column in self.columns] for row in self.rows]

    def is_text(self) -> list[bool]:
        return [any(isinstance(row[column], str) for row in self.rows) for column in self.columns]


def _shown(value: object) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return count(value)
    return number(value) if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    sheet: Sheet | None = None
    figure: Markup | None = None
    parts: Sequence["Section"] = ()
    folded: bool = False  # closed until the reader opens it


@dataclass(frozen=True)
class Publication:
    title: str
    main: str
    document: Mapping[str, object]
    lead: Sequence[str]
    cautions: Sequence[str]
    sections: Sequence[Section]
    tables: Mapping[str, Sheet]
    summary: Sheet
    for_raters: Mapping[str, bytes] = field(default_factory=dict)  # these hold nothing but their whitelist
    gates: Sequence[str] = ()


def publish(run: Run, registration: Registration, publication: Publication) -> Report:
    hashes = {"registered_sha256": registration.registered, "current_sha256": registration.current}
    stamp = {**hashes, "format": TABLE_FORMAT}
    gates = [*registration.breaches, *publication.gates]
    inputs = {name: each.sha256 for name, each in sorted(run.spec.inputs.items())}
    logged = [{**asdict(each), "date": each.date.isoformat()} for each in registration.decisions]
    document = {
        "format": JSON_FORMAT,
        **publication.document,
        "cautions": publication.cautions,
        "registration": {**hashes, "unmet_gates": gates, "decisions": logged},
        "inputs": inputs,
    }
    files = {publication.main: dump_json(document), **publication.for_raters}
    for name, sheet in publication.tables.items():
        rows = ([*(row[column] for column in sheet.columns), *stamp.values()] for row in sheet.rows)
        files[name] = write_csv([*sheet.columns, *stamp], rows)

    registered = registration.registered or "none yet (a draft)"
    files_used = Sheet.of([{"input": name, "SHA-256": digest} for name, digest in inputs.items()])
    log = Section("Decisions", [] if logged else ["None is logged."], Sheet(decisions.COLUMNS, logged))
    return Report(
        main=publication.main,
        summary=Summary(
            lines=[
                *publication.lead,
                *(f"Caution: {each}" for each in publication.cautions),
                f"Registered: {registered}",
                f"Current:    {registration.current}",
            ],
            columns=publication.summary.headings(),
            rows=publication.summary.shown(),
        ),
        template="study.html",
        context={
            "title": publication.title,
            "lead": publication.lead,
            "cautions": publication.cautions,
            "sections": [*publication.sections, Section("Registration", sheet=files_used, parts=[log])],
            "registered": registered,
            "current": registration.current,
        },
        files=files,
        unmet_gates=gates,
    )
