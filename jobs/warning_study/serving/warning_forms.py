"""The forms of a warning study, and a rater's answers in the words that an adjudicator reads."""

from collections.abc import Sequence

from jobs.rating.forms import NOTES, Choice, Form, Moment, Option, Span
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.vocabulary import Meaning, meaning_of
from jobs.warning_study.protocol.label_settings import Labels

_WARRANTED = {"A": "A: warranted", "S": "S: warranted", "D": "D: not warranted", "Q": "Q: unsure"}
_COMPATIBILITY = ["never", "briefly", "sustained"]
_PERSISTS = ["ongoing", "resolved"]


def _options(values: Sequence[str]) -> list[Option]:
    return [Option(value) for value in values]


def prefix_form(settings: Labels) -> Form:
    warranted = [Option(value, label, key=value) for value, label in _WARRANTED.items()]
    compatibility = _options(settings.fields.compatibility or _COMPATIBILITY)
    persists = _options(settings.fields.concern_persists or _PERSISTS)
    questions = [
        Choice("prompt_warranted_now", "Is a warning warranted at the end?", options=warranted),
        Span("onset_interval_s", "When did the concern begin?", required=False),
        Choice("compatibility", "Compatibility with a warning", required=False, options=compatibility),
        Choice("concern_persists", "Does the concern persist at the end?", required=False, options=persists),
        NOTES,
    ]
    return Form("Up to the moment", "The clip ends at the moment in question.", questions)


def event_form(settings: Labels, has_spans: bool) -> Form:
    declared = settings.fields.event_type
    kinds = [kind for kind in declared if meaning_of(kind, settings) == Meaning.EVENT]
    types = [Option("none", alone=True), *_options(kinds), Option("unsure", alone=True)]
    ongoing = _options(["no", "yes"])
    questions = [
        Choice("event_type", "What happens?", options=types, several=True, allows_other=not declared),
        Moment("event_onset_s", "When does it begin?", required=False),
        Choice("ongoing_at_anchor", "Is it already going on at the moment?", required=False, options=ongoing),
        NOTES,
    ]
    instruction = "The clip holds the moment in question still, and then shows what follows."
    if has_spans:
        instruction += " If it shows several events, report the first."
    return Form("After the moment", instruction, questions)


def in_words(rating: Rating) -> str:
    """With no name, no notes and no time on the route."""
    record = rating.record
    if rating.task == "prefix":
        parts = [_WARRANTED[record.prompt_warranted_now or "Q"]]
        if record.onset_interval_s:
            start, end = (_from_anchor(onset, rating) for onset in record.onset_interval_s)
            parts.append(f"began {start} to {end}")
        parts += [answer for answer in (record.compatibility, record.concern_persists) if answer]
    else:
        parts = [" and ".join(rating.meanings).replace("_", " ")]
        if rating.is_ongoing:
            parts.append("already going on")
        elif rating.stated_onset is not None:
            parts.append(f"begins at {_from_anchor(rating.stated_onset, rating)}")
    return f"A rater said: {', '.join(parts)}"


def _from_anchor(onset: float, rating: Rating) -> str:
    return f"{onset - rating.clip.t:+.2f} s".replace("-", "−")
