"""The registered headline as a list. What all its differences share is said once, above them."""

from collections.abc import Sequence

from jobs.notes import Note
from jobs.notes.note import WORDINGS
from jobs.reports.publication import Section
from jobs.warning_study.analysis import wordings

# The registration wants the interval and the word "descriptive" beside each difference, so those stay.
MAY_BE_SHARED = (wordings.CLIPS_USED.code, wordings.DETECTABLE.code, wordings.COVERAGE.code)


def section(headline: Note, among_flagged: Sequence[Note]) -> Section:
    points = headline.values["points"]
    comparisons = []
    for point in points:
        comparisons += point.values.get("comparisons", [])
    shared = _shared_details(comparisons)

    bullets: list[str] = []
    for point in points:
        values = point.values
        where = values["point"] + "".join(values["floors"])
        bullets.append(f"At {where}, event recall is {', '.join(values['levels'])}.")
        for comparison in values.get("comparisons", []):
            bullets.append(_difference(comparison, shared))

    text = f"These are the registered figures for the {headline.values['regime']} regime."
    if shared:
        text += f" For every difference: {'; '.join(shared)}."
    to_copy = Section("The registered headline, as one sentence", [headline], folded=True)
    return Section("The result in full", [text], bullets=[*bullets, *among_flagged], parts=[to_copy])


def _shared_details(comparisons: Sequence[Note]) -> list[Note]:
    defined = [each.values["details"] for each in comparisons if "details" in each.values]
    if not defined:
        return []
    shared = []
    for detail in defined[0]:
        if detail.code in MAY_BE_SHARED and all(detail in details for details in defined):
            shared.append(detail)
    return shared


def _difference(comparison: Note, shared: Sequence[Note]) -> str:
    values = dict(comparison.values)
    if "details" in values:
        values["details"] = [detail for detail in values["details"] if detail not in shared]
    shorter = WORDINGS[comparison.code](**values)
    meaning = ": no clear gap" if comparison.code == wordings.MATCHES.code else ""
    return f"There, {shorter}{meaning}."
