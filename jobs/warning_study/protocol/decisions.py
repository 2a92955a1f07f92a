"""`decisions.csv`: the dated log of what changed after registration."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from jobs.runtime import Inputs
from jobs.warning_study.protocol.columns import small_table

COLUMNS = ("date", "setting", "old", "new", "reason")

# The only things that may change, each with the ways that its name may begin.
CHANGEABLE = {
    "resamples": ("resamples", "bootstrapresamples"),
    "s3_hard": ("s3hard", "samplings3hard"),
    "phase2": ("phase2",),
    "adjudicator": ("adjudicator", "labelsadjudicator"),
    "rubric": ("rubric",),
    "rendering": ("rendering",),
    "schedule": ("schedule",),
}
# Release 0.1.0 had no setting for the clips' length, so a study that began under it could not register one.
# One decision may state it, in place of the default.
CLIP_AFTER = "clip_after"
_SUBJECTS = {**CHANGEABLE, CLIP_AFTER: ("clipafter", "labelsclipafter")}
_SYNONYMS = {"in": "true", "yes": "true", "out": "false", "no": "false"}
_DATE_FORMS = ("%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y")


@dataclass(frozen=True)
class Decision:
    date: date
    setting: str
    old: str
    new: str
    reason: str

    @property
    def subject(self) -> str | None:
        return subject_of(self.setting)

    def replaces(self, value: object) -> bool:
        return self._is(self.old, value)

    def sets(self, value: object) -> bool:
        return self._is(self.new, value)

    def _is(self, written: str, value: object) -> bool:
        written = written.casefold()
        actual = str(value).casefold()
        if self.subject == "adjudicator":  # the setting is the start of a name, and the log may give it whole
            return written.startswith(actual)
        plain = written.replace(",", "").removesuffix(".0")  # as a spreadsheet may write a count
        return _SYNONYMS.get(plain, plain) == actual.removesuffix(".0")


def subject_of(setting: str) -> str | None:
    """Which of the changeable things a setting is, if any."""
    letters = re.sub(r"[\W_]", "", setting.casefold())
    for subject, starts in _SUBJECTS.items():
        if letters.startswith(starts):
            return subject
    return None


def read_decisions(inputs: Inputs) -> list[Decision]:
    """The decisions, oldest first."""
    if not inputs.has("decisions"):
        return []
    table = small_table(inputs, "decisions", COLUMNS)
    dates = [_date(text) for text in table.text("date")]
    unread = np.array([day is None for day in dates], dtype=bool)
    table.refuse(unread, "date", "is not a date that can be read in one way only. Write it as YYYY-MM-DD.")

    rows = zip(
        dates,
        table.text("setting"),
        table.text("old", optional=True).fill_null(""),
        table.text("new", optional=True).fill_null(""),
        table.text("reason"),
        strict=True,
    )
    decisions = [Decision(day, *rest) for day, *rest in rows if day]
    return sorted(decisions, key=lambda decision: decision.date)


def _date(text: str) -> date | None:
    """None if it is no date, or if it is two, as 01/02/2026 is."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).date()
    readings = set()
    for form in (*_DATE_FORMS, "%d/%m/%Y", "%m/%d/%Y"):
        with suppress(ValueError):
            readings.add(datetime.strptime(text, form).date())
    return readings.pop() if len(readings) == 1 else None
