"""Checks whether a run still follows its pre-registration.

A breach never stops a run. It is printed with the results, and the exit code is 4.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from jobs.formats.documents import parse_toml
from jobs.notes import Note
from jobs.runtime import Inputs
from jobs.warning_study.protocol import wordings
from jobs.warning_study.protocol.decisions import CHANGEABLE, CLIP_AFTER, Decision, read_decisions, subject_of
from jobs.warning_study.protocol.study import Study
from services.digests import digest_json
from services.errors import InputError

STUDY = "study.toml"
DOCUMENT = "preregistration"
MAX_STUDY_BYTES = 1 << 20
MIN_RESAMPLES = 1000

# How the names of the settings that bind a state validation begin.
_OF_THE_STATE = (
    "state.",
    "seed",
    "resamples",
    "labels.adjudicator",
    "labels.unsure_words",
    "analysis.descriptive_below",
)


def read_study(inputs: Inputs) -> Study:
    content = inputs.read(STUDY, MAX_STUDY_BYTES)
    return parse_toml(content, Study, inputs.where(STUDY))


def settings_of(study: Study, *, of_state: bool = False, with_defaults: bool = True) -> dict[str, Any]:
    """The settings that bind the warning study, or else the state validation, by their dotted names."""
    tables = study.model_dump(
        mode="json",
        exclude={"preregistration", "pins"},
        exclude_defaults=not with_defaults,
    )
    settings = {}
    for name, value in _by_dotted_name(tables).items():
        # A vocabulary settles the words that a job would refuse. So it may be declared, or added to,
        # while the rating goes on.
        if name == "labels.fields":
            continue
        binds_state = name.startswith(_OF_THE_STATE)
        binds_warning_study = not name.startswith("state.")
        if binds_state if of_state else binds_warning_study:
            settings[name] = value
    return settings


def _by_dotted_name(tables: Mapping[str, Any]) -> dict[str, Any]:
    settings = {}
    for name, value in tables.items():
        if isinstance(value, dict) and name != "hours":
            for key, inner in value.items():
                settings[f"{name}.{key}"] = inner
        else:
            settings[name] = value
    return settings


def fixed_digest(study: Study, *, of_state: bool, with_clip_after: bool = True) -> str:
    """A hash of the settings that no decision may change.

    Defaults are left out, so that a release with a new setting gives an old study the same digest.
    """
    settings = settings_of(study, of_state=of_state, with_defaults=False)
    fixed = {}
    for name, value in settings.items():
        subject = subject_of(name)
        if subject is None or (subject == CLIP_AFTER and with_clip_after):
            fixed[name] = value
    return digest_json(fixed)


@dataclass
class Registration:
    """A study with its decisions, and the breaches that a job has found so far."""

    study: Study
    registered: str | None  # the pre-registration's SHA-256 when it was registered; None for a draft
    current: str
    decisions: list[Decision]
    _breaches: list[Note] = field(default_factory=list)

    @classmethod
    def read(cls, inputs: Inputs, *, needs_systems: bool = True, may_be_draft: bool = False) -> Self:
        study = read_study(inputs)
        if needs_systems and not study.systems:
            raise InputError(f'{inputs.where(STUDY)}, systems: is missing. Add systems = ["A", "B"].')
        registration = cls(
            study=study,
            registered=study.preregistration.sha256,
            current=inputs.digest(DOCUMENT),
            decisions=read_decisions(inputs),
        )
        if registration.registered is None and not may_be_draft:
            registration.breach(wordings.NOT_REGISTERED(current=registration.current))
        if study.resamples < MIN_RESAMPLES:
            registration.breach(wordings.TOO_FEW_RESAMPLES(resamples=study.resamples, least=MIN_RESAMPLES))
        registration._check_pins(inputs)
        registration._check_decisions()
        return registration

    @property
    def breaches(self) -> list[Note]:
        if self.registered in (None, self.current):
            return list(self._breaches)
        changed = wordings.DOCUMENT_CHANGED(registered=self.registered, current=self.current)
        return [changed, *self._breaches]

    def breach(self, note: Note) -> None:
        known = [breach.as_code() for breach in self._breaches]
        if note.as_code() not in known:
            self._breaches.append(note)

    def decided(self, subject: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.subject == subject]

    def accepted_digests(self, *, of_state: bool) -> list[str]:
        """What a manifest may hold as its `fixed_digest`. A decision may have stated `clip_after` since."""
        digests = [fixed_digest(self.study, of_state=of_state)]
        if self.decided(CLIP_AFTER):
            digests.append(fixed_digest(self.study, of_state=of_state, with_clip_after=False))
        return digests

    def is_adjudicator(self, rater: str) -> bool:
        """One who has been replaced still is, or their rulings would pass for a third rater's records."""
        if self.study.labels.is_adjudicator(rater):
            return True
        for decision in self.decided("adjudicator"):
            former = decision.old.casefold()
            if former and rater.casefold().startswith(former):
                return not self.study.is_rater(rater)
        return False

    def check_hash(self, earlier: str | None, *, source: str) -> None:
        """Compare the registered hash with that in an earlier job's output, which `source` names.

        Typing a new hash into study.toml does not register a changed document: the first one stands.
        """
        if earlier and earlier != self.study.preregistration.sha256:
            self.breach(wordings.HASH_RETYPED(earlier=earlier, source=source))
            self.registered = earlier

    def check_settings(self, earlier: Mapping[str, Any], *, source: str) -> None:
        """Compare the settings with those in an earlier job's output, which `source` names."""
        current = settings_of(self.study)
        for name, old in earlier.items():
            new = current[name]
            if new == old:
                continue
            change = {"setting": name, "old": str(old), "new": str(new), "source": source}
            subject = subject_of(name)
            if subject is None:
                self.breach(wordings.FIXED_SETTING_CHANGED(**change))
            elif not any(decision.replaces(old) for decision in self.decided(subject)):
                self.breach(wordings.CHANGE_NOT_LOGGED(subject=subject, **change))

    def _check_pins(self, inputs: Inputs) -> None:
        for name, pinned in self.study.pins:
            if not pinned or not inputs.has(name):
                continue
            current = inputs.digest(name)
            if current != pinned:
                self.breach(wordings.PIN_DIFFERS(name=name, pinned=pinned, current=current))

    def _check_decisions(self) -> None:
        for decision in self.decisions:
            if decision.subject is None:
                forbidden = wordings.FORBIDDEN_DECISION(
                    date=decision.date.isoformat(),
                    setting=decision.setting,
                    changeable=list(CHANGEABLE),
                )
                self.breach(forbidden)

        for name, value in settings_of(self.study).items():
            subject = subject_of(name)
            logged = self.decided(subject) if subject else []
            if logged and not logged[-1].sets(value):
                not_followed = wordings.DECISION_NOT_FOLLOWED(
                    setting=name,
                    value=value,
                    date=logged[-1].date.isoformat(),
                    decided=logged[-1].new,
                )
                self.breach(not_followed)
