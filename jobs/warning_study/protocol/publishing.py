"""Adds the registration to whatever a study's job publishes.

Every table carries the registered and the current hash of the pre-registration, and every breach of it is
an unmet gate.
"""

from dataclasses import asdict, replace

from markupsafe import Markup

from jobs.notes import with_codes
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.runtime import Report, Run
from jobs.runtime.publication import report_of
from jobs.warning_study.protocol import decisions
from jobs.warning_study.protocol.columns import TABLE_FORMAT
from jobs.warning_study.protocol.registration import Registration

JSON_FORMAT = 1
_CAPTION = Markup("Registered <code>{registered}</code> · current <code>{current}</code>")


def publish(run: Run, registration: Registration, publication: Publication) -> Report:
    hashes = {
        "registered_sha256": registration.registered,
        "current_sha256": registration.current,
    }
    gates = [*registration.breaches, *publication.gates]
    inputs = {name: each.sha256 for name, each in sorted(run.spec.inputs.items())}
    log = _decision_log(registration)
    document = {
        "format": JSON_FORMAT,
        **publication.document,
        "registration": {
            **hashes,
            **with_codes("unmet_gates", gates),
            "decisions": log.records(),
        },
        "inputs": inputs,
    }

    registered = registration.registered or "none yet (a draft)"
    with_registration = replace(
        publication,
        document=document,
        sections=[*publication.sections, _registration_section(inputs, log)],
        gates=gates,
        stamp={**hashes, "format": TABLE_FORMAT},
        caption=_CAPTION.format(registered=registered, current=registration.current),
        closing_lines=[
            *publication.closing_lines,
            f"Registered: {registered}",
            f"Current:    {registration.current}",
        ],
    )
    return report_of(with_registration)


def _decision_log(registration: Registration) -> Sheet:
    rows = []
    for decision in registration.decisions:
        row = asdict(decision)
        row["date"] = decision.date.isoformat()
        rows.append(row)
    return Sheet(decisions.COLUMNS, rows)


def _registration_section(inputs: dict[str, str], log: Sheet) -> Section:
    files = [{"input": name, "SHA-256": digest} for name, digest in inputs.items()]
    text = [] if log.rows else ["None is logged."]
    decided = Section("Decisions", text, log)
    return Section("Registration", sheet=Sheet.of(files), parts=[decided])
