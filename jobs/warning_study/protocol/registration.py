"""Whether a run still follows its registration.

A breach never stops a run. It is printed with the results, and the exit code is 4.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from jobs.formats.documents import parse_toml
from jobs.runtime import Inputs
from jobs.warning_study.protocol.decisions import CHANGEABLE, Decision, read_decisions, subject_of
from jobs.warning_study.protocol.study import Study
from services.digests import digest_json
from services.errors import InputError

STUDY = "study.toml"
DOCUMENT = "preregistration"
MAX_STUDY_BYTES = 1 << 20
MIN_RESAMPLES = 1000
_OF_THE_STATE = ("state.", "seed", "resamples", "labels.adjudicator", "analysis.descriptive_below")


def read_study(inputs: Inputs) -> Study:
    return parse_toml(inputs.read(STUDY, MAX_STUDY_BYTES), Study, inputs.where(STUDY))


def settings_of(study: Study, *, of_state: bool = False, with_defaults: bool = True) -> dict[str, Any]:
    """The settings that bind the warning study, or else the state validation, by their dotted names."""
    tables = study.model_dump(
        mode="json", exclude={"preregistration", "pins"}, exclude_defaults=not with_defaults
    )
    return {
        name: value
        for name, value in _flattened(tables)
        if (name.startswith(_OF_THE_STATE) if of_state else not name.startswith("state."))
    }


def _flattened(tables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in tables.items():
        if isinstance(value, dict) and name != "hours":
            yield from ((f"{name}.{key}", each) for key, each in value.items())
        else:
            yield name, value


def fixed_digest(study: Study, *, of_state: bool) -> str:
    """Defaults are left out, so that a release with a new setting gives an old study the same digest."""
    settings = settings_of(study, of_state=of_state, with_defaults=False)
    return digest_json({name: value for name, value in settings.items() if not subject_of(name)})


@dataclass
class Registration:
    study: Study
    registered: str | None
    current: str
    decisions: list[Decision]
    _breaches: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, inputs: Inputs, *, needs_systems: bool = True, may_be_draft: bool = False) -> Self:
        study = read_study(inputs)
        if needs_systems and not study.systems:
            raise InputError(f'{inputs.where(STUDY)}, systems: is missing. Add systems = ["A", "B"].')
        self = cls(study, study.preregistration.sha256, inputs.digest(DOCUMENT), read_decisions(inputs))
        if self.registered is None and not may_be_draft:
            self.breach(
                f"Nothing is registered: preregistration.sha256 is not set. It is {self.current} now."
            )
        if study.resamples < MIN_RESAMPLES:
            self.breach(f"resamples is {study.resamples}. No decision allows fewer than {MIN_RESAMPLES:,}.")
        for name, pin in study.pins:
            if pin and inputs.has(name) and inputs.digest(name) != pin:
                self.breach(f"The {name} file is pinned as {pin}, and is {inputs.digest(name)} now.")
        self._check_decisions()
        return self

    @property
    def breaches(self) -> list[str]:
        changed = f"The pre-registration was registered as {self.registered}, and is {self.current} now."
        is_changed = self.registered not in (None, self.current)
        return list(dict.fromkeys([changed, *self._breaches] if is_changed else self._breaches))

    def breach(self, text: str) -> None:
        self._breaches.append(text)

    def decided(self, subject: str) -> list[Decision]:
        return [decision for decision in self.decisions if decision.subject == subject]

    def is_adjudicator(self, rater: str) -> bool:
        """One who has been replaced still is, or their rulings would pass for a third rater's records."""
        labels = self.study.labels
        if labels.is_adjudicator(rater):
            return True
        former = tuple(each.old.casefold() for each in self.decided("adjudicator") if each.old)
        return rater.casefold().startswith(former) and not self.study.is_rater(rater)

    def hold_to_hash(self, earlier: str | None, source: str) -> None:
        """Typing a new hash into study.toml does not register a changed document: the first one stands."""
        if earlier and earlier != self.study.preregistration.sha256:
            self.breach(f"preregistration.sha256 has changed: it was {earlier} for {source}.")
            self.registered = earlier

    def hold_to_settings(self, earlier: Mapping[str, Any], source: str) -> None:
        current = settings_of(self.study)
        for name, old in earlier.items():
            if (new := current[name]) == old:
                continue
            change = f"{name} was {old} for {source}, and is {new} now."
            if (subject := subject_of(name)) is None:
                self.breach(f"{change} Restore it, or start again at operating-points if nothing is rated.")
            elif not any(decision.replaces(old) for decision in self.decided(subject)):
                self.breach(f"{change} Log it in --decisions as: DATE,{subject},{old},{new},REASON")

    def _check_decisions(self) -> None:
        for decision in self.decisions:
            if decision.subject is None:
                self.breach(
                    f"The decision of {decision.date} changes {decision.setting!r}. "
                    f"Only these may change: {', '.join(CHANGEABLE)}."
                )
        for name, value in settings_of(self.study).items():
            logged = self.decided(subject) if (subject := subject_of(name)) else []
            if logged and not logged[-1].sets(value):
                last = logged[-1]
                self.breach(f"{name} is {value}, but the decision of {last.date} made it {last.new!r}.")
