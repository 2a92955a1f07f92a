"""The questions that a rater answers, and the check of what comes back from the browser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

MAX_TEXT = 2000
MAX_SECONDS = 86_400

Values = dict[str, object]  # by the questions' names. A question that was left empty is absent


class AnswerError(ValueError):
    """An answer that cannot be stored. The rater reads its text, so it must give nothing away."""


@dataclass(frozen=True)
class Option:
    value: str  # what the log holds
    label: str = ""  # what the rater reads, if that is not the value
    key: str = ""  # a letter that picks it at any time. Otherwise it gets a digit within its question
    alone: bool = False  # such as `none`: it cannot be picked together with another


@dataclass(frozen=True)
class Question:
    name: str  # its key in the log
    label: str
    required: bool = True

    def read(self, given: object) -> object:
        raise NotImplementedError

    def _refuse(self, fault: str) -> AnswerError:
        return AnswerError(f"{self.label} — {fault}")


@dataclass(frozen=True)
class Choice(Question):
    """Its value is one option's value or, with `several`, a list of them."""

    options: Sequence[Option] = ()
    several: bool = False
    allows_other: bool = False  # the rater may type a word that is no option

    def read(self, given: object) -> object:
        if not self.several:
            return self._one(given)
        if not isinstance(given, list) or len(given) > len(self.options) + 1:
            raise self._refuse("pick from the list.")
        picked = sorted({self._one(each) for each in given})
        for option in self.options:
            if option.alone and option.value in picked and len(picked) > 1:
                raise self._refuse(f"“{option.label or option.value}” cannot go with another answer.")
        return picked

    def _one(self, given: object) -> str:
        if isinstance(given, str) and any(given == option.value for option in self.options):
            return given
        if not self.allows_other:
            raise self._refuse("pick from the list.")
        return Text(self.name, self.label, longest=80).read(given)


@dataclass(frozen=True)
class Text(Question):
    longest: int = MAX_TEXT

    def read(self, given: object) -> str:
        if not isinstance(given, str) or not given.strip():
            raise self._refuse("type some text.")
        if len(given) > self.longest:
            raise self._refuse(f"use at most {self.longest:,} characters.")
        return given.strip()


@dataclass(frozen=True)
class Moment(Question):
    """A mark on a video's timeline. Its value is in seconds from the anchor, and negative before it."""

    def read(self, given: object) -> float:
        if isinstance(given, bool) or not isinstance(given, int | float) or not abs(given) <= MAX_SECONDS:
            raise self._refuse("mark it on the timeline.")
        return round(float(given), 3)


@dataclass(frozen=True)
class Span(Question):
    """Two marks on a video's timeline. Its value is `[start, end]`, each as for a `Moment`."""

    def read(self, given: object) -> list[float]:
        if not isinstance(given, list) or len(given) != 2:
            raise self._refuse("mark its start and its end on the timeline.")
        mark = Moment(self.name, self.label)
        start, end = mark.read(given[0]), mark.read(given[1])
        if start > end:
            raise self._refuse("its end lies before its start.")
        return [start, end]


NOTES = Text("notes", "Notes for the owner", required=False)


@dataclass(frozen=True)
class Form:
    title: str
    instruction: str
    questions: Sequence[Question]

    def read(self, given: Mapping[str, object]) -> Values:
        names = {question.name for question in self.questions}
        if not names.issuperset(given):
            raise AnswerError("This form has no such question. Reload the page.")
        values: Values = {}
        for question in self.questions:
            value = given.get(question.name)
            if value not in (None, "", []):
                values[question.name] = question.read(value)
            elif question.required:
                raise AnswerError(f"{question.label} — needs an answer.")
        return values
