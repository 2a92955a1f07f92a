"""Adds to a report which rules of blindness were enforced."""

from collections.abc import Iterator
from dataclasses import replace

from jobs.notes import Note
from jobs.rating.log.entries import Stamp
from jobs.rating.log.history import Log
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.warning_study.blindness import wordings
from jobs.warning_study.blindness.rules import Blindness
from jobs.warning_study.protocol.registration import Registration

_DECLARED = (
    "These ratings are not the log of `rate serve`. What each rater saw rests on the word of whoever ran "
    "the rating."
)
_STATUSES = {
    "declared": "Blindness: declared. It rests on the study's own word, and no log proves it.",
    "enforced": "Blindness: enforced by the rating server, and checked against its log.",
    "broken": "Blindness: broken. The rating server's log shows that a rule was not kept.",
}
_MEANINGS = {
    "whitelist": "A rater is sent no score, set, cell, weight, route, clip id or other rater's answer.",
    "rotation": "Each rater gets only the tasks that the registered rotation gives them.",
    "calibration_first": "Calibration ends before any other clip is rated.",
    "adjudicator": "The adjudicator is no rater, rules after the raters, and sees no names.",
    "prefix_first": "Whoever rates a prefix sees what follows only after that answer is stored.",
    "prefix_final": "A prefix answer never changes.",
    "event_rater": "Outside calibration, a clip's event rater holds no prefix record for it.",
}


def with_blindness(publication: Publication, blindness: Blindness, registration: Registration) -> Publication:
    log = blindness.log
    rows = []
    broken = []
    for rule in blindness.rules:
        rows.append({"rule": rule.name, "status": rule.status, "lines_checked": rule.lines_checked})
        if rule.broken_at:
            broken.append(wordings.RULE_BROKEN(rule=rule.name, lines=[str(line) for line in rule.broken_at]))
    sheet = Sheet.of([{**row, "meaning": _MEANINGS[str(row["rule"])]} for row in rows])

    status = "declared"
    if log is not None:
        status = "broken" if broken else "enforced"
    document = {"status": status, "rules": rows, "log": _facts(log) if log else None}
    section = Section("Blindness", _account(log) if log else [_DECLARED], sheet, parts=_rubric(log))
    in_full = publication.in_full
    if in_full:
        in_full = replace(in_full, bullets=[*in_full.bullets, _STATUSES[status]])
    return replace(
        publication,
        document={**publication.document, "blindness": document},
        cautions=[*publication.cautions, *_cautions(log, registration)],
        sections=[*publication.sections, section],
        gates=[*publication.gates, *broken],
        lead=[*publication.lead, _STATUSES[status]],
        in_full=in_full,
    )


def _facts(log: Log) -> dict[str, object]:
    return {
        "lines": len(log.entries),
        "head": log.head,
        "closed": log.is_closed,
        "paused_at_line": log.pause.line if log.pause else None,
        "resumed_at_line": log.resumed.line if log.resumed else None,
        "practice_answers": len(log.practice),
        "corrected_answers": sum(entry.stamp.replaces is not None for entry in log.entries),
        "revoked_links": sum(entry.stamp.entry == "revoke" for entry in log.entries),
        "rubric_addenda": _addenda(log).records(),
    }


def _addenda(log: Log) -> Sheet:
    rows = [{"date": stamp.time[:10], "line": stamp.line, "text": stamp.text} for stamp in log.addenda]
    return Sheet(["date", "line", "text"], rows)


def _rubric(log: Log | None) -> list[Section]:
    return [Section("Additions to the rubric", sheet=_addenda(log))] if log and log.addenda else []


def _account(log: Log) -> list[str]:
    state = "closed" if log.is_closed else "not closed"
    text = [
        f"The rating server wrote these {len(log.entries):,} lines. Their chain of hashes and their order "
        f"are intact, and the log is {state}. Its last hash is {log.head}. Compare that with the one that "
        "the owner noted, since whoever rewrites a whole log can make its chain anew.",
        "What a browser was sent is the server's doing, and the log cannot show it. The other rules are "
        "checked again here, line by line.",
    ]
    if log.pause:
        end = f"It resumed at line {log.resumed.line:,}." if log.resumed else "It has not resumed."
        text.append(f"The interim check paused the study at line {log.pause.line:,}. {end}")
    return text


def _cautions(log: Log | None, registration: Registration) -> Iterator[Note]:
    if log is None:
        return
    if not log.is_closed:
        yield wordings.NOT_CLOSED(lines=len(log.entries))
    changed = _first_change_of_rubric(log)
    if changed and not registration.decided("rubric"):
        yield wordings.RUBRIC_NOT_LOGGED(date=changed.time[:10])


def _first_change_of_rubric(log: Log) -> Stamp | None:
    """An addition on the owner's page, or a start with another file after the first answer."""
    rubric = None
    has_answers = False
    for entry in log.entries:
        stamp = entry.stamp
        if stamp.entry == "rubric":
            return stamp
        if stamp.entry == "start":
            if has_answers and stamp.inputs.get("rubric") != rubric:
                return stamp
            rubric = stamp.inputs.get("rubric")
        has_answers = has_answers or stamp.entry == "answer"
    return None
