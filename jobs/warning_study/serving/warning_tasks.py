"""A warning study as the rating server sees it. Disputes and agreement follow the rules of `consensus`."""

from collections.abc import Iterable, Sequence

from jobs.rating.forms import AnswerError, Values
from jobs.rating.study import Measure, RatingStudy
from jobs.rating.tasks import Answer, Task
from jobs.warning_study.blindness.served import WARNING_FAMILY, subject_of
from jobs.warning_study.consensus import agreement, rules
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.ratings import Rated, Ratings
from jobs.warning_study.consensus.record import RatingRecord
from jobs.warning_study.consensus.vocabulary import Meaning, doubt_of_word, faults_of, meaning_of
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.unread import COULD_BE_MISREAD
from jobs.warning_study.sampling.phases import assign
from jobs.warning_study.serving import warning_forms
from jobs.warning_study.serving.clips import Clips, batches_of

CUTS = ("prefix", "event")
_ADVICE = {
    "phase2": (
        "First test the Phase 2 trigger: run `submit consensus`, and then `submit sample` again with "
        "--manifest, --labels and a new --out. If clips move, render them and start this server with the "
        "new manifest. Once Phase 2 is open, its clips cannot change."
    )
}


class WarningTasks(RatingStudy):
    def __init__(self, clips: Sequence[Clip], videos: Clips, registration: Registration) -> None:
        self._registration = registration
        self._settings = settings = registration.study.labels
        self._clips = {clip.clip_id: clip for clip in clips}
        self._videos = videos.videos
        self._read: dict[int, Rating] = {}  # by line. The owner's page asks for all of them again and again
        self._has_spans = registration.study.sampling.is_repaired
        advice = {} if self._has_spans else _ADVICE  # the repaired design has no trigger
        self._forms = {
            "prefix": warning_forms.prefix_form(settings),
            "event": warning_forms.event_form(settings, self._has_spans),
        }
        super().__init__(
            family=WARNING_FAMILY,
            title="Warning study",
            batches=batches_of(assign(clips, settings), self._assigned, advice),
            adjudicators=[settings.adjudicator],
            item_key="clip_id",
        )

        # For the interim check.
        self._so_far = {clip.clip_id: Rated(clip) for clip in clips}
        self._first: dict[str, Rated] = {}
        self._unanswered: dict[str, set[tuple[str, str]]] = {clip.clip_id: set() for clip in clips}
        for batch in self.batches:
            for task in batch.tasks:
                if task.media:
                    self._unanswered[task.item].add((task.rater, task.kind))

    def _assigned(self, assignment: Assignment) -> Task:
        batch, rater, clip_id, kind = assignment
        rates_prefix_too = kind == "outcome" or (kind == "event" and batch == CALIBRATION)
        return self._task(rater, clip_id, kind, after="prefix" if rates_prefix_too else None)

    def _task(
        self, rater: str, clip_id: str, kind: str, after: str | None, context: Sequence[str] = ()
    ) -> Task:
        cut = "prefix" if kind == "prefix" else "event"
        return Task(
            rater=rater,
            item=clip_id,
            kind=kind,
            form=self._forms[cut],
            media=self._videos.get((clip_id, cut)),
            context=context,
            after=after,
            final=kind == "prefix",
            subject=subject_of(self._clips[clip_id]),
        )

    def record(self, task: Task, values: Values) -> Values:
        """Marks become route seconds. The log cannot be edited, so it must get nothing that jobs refuse."""
        if task.kind == "prefix":
            _check_prefix(values)
        else:
            self._check_event(values)
        stored = dict(values)
        if isinstance(span := values.get("onset_interval_s"), list):
            stored["onset_interval_s"] = [self._on_route(task, mark) for mark in span]
        if isinstance(mark := values.get("event_onset_s"), float):
            stored["event_onset_s"] = self._on_route(task, mark)

        rating = self._rating(Answer(0, task.rater, task.item, task.kind, stored))
        if any(faults_of(rating.record, self._settings)):
            raise AnswerError(COULD_BE_MISREAD)
        return stored

    def _on_route(self, task: Task, mark: float) -> float:
        reach = self._settings.onset_within
        earliest, latest = (
            (-reach, 0.0) if task.kind == "prefix" else (0.0, min(reach, self._settings.clip_after))
        )
        if not earliest <= mark <= latest:
            raise AnswerError(f"An onset must lie from {earliest:g} s to {latest:g} s. Mark it again.")
        return round(self._clips[task.item].t + mark, 3)

    def _check_event(self, values: Values) -> None:
        types = values["event_type"]
        assert isinstance(types, list)
        words = [word.casefold() for word in types]
        meanings = {meaning_of(word, self._settings) for word in words}
        if len(meanings) > 1:
            raise AnswerError("An event cannot go with a word that means none or unsure.")
        is_event = meanings == {Meaning.EVENT}
        if is_event and any(doubt_of_word(word, self._settings) for word in words):
            raise AnswerError(COULD_BE_MISREAD)
        has_onset = "event_onset_s" in values or values.get("ongoing_at_anchor") == "yes"
        if is_event and not has_onset:
            raise AnswerError(
                "Mark when the event begins, or say that it is already going on. If you saw no event, or "
                "cannot tell, pick none or unsure from the list."
            )
        # An event that the still already shows may belong to an earlier span, and would be counted twice.
        if self._has_spans and values.get("event_onset_s") == 0 and "ongoing_at_anchor" not in values:
            raise AnswerError("You marked the very first picture. Also say whether it is already going on.")

    def _rating(self, answer: Answer) -> Rating:
        fields = {"clip_id": answer.item, "rater": answer.rater, "task": answer.kind, **answer.values}
        return Rating(
            RatingRecord.model_validate(fields), answer.line, self._clips[answer.item], self._settings
        )

    def _rated(self, answers: Iterable[Answer]) -> list[Rated]:
        by_id: dict[str, Rated] = {}
        for answer in answers:
            rated = by_id.setdefault(answer.item, Rated(self._clips[answer.item]))
            self._add(answer, rated)
        return list(by_id.values())

    def _add(self, answer: Answer, rated: Rated) -> None:
        if answer.line not in self._read:
            self._read[answer.line] = self._rating(answer)
        Ratings([rated]).add(self._read[answer.line], rated, self._registration)

    def disputes(self, item: str, answers: Sequence[Answer]) -> list[Task]:
        (rated,) = self._rated(answers)
        tasks: list[Task] = []
        for kind, finding in rules.label(rated, self._settings.onset_tolerance).by_task.items():
            if finding.status == rules.Status.DISPUTED:
                # Sorted by their words, since the order of the names would tell who said which.
                context = sorted(warning_forms.in_words(rating) for rating in rated.of_task(kind))
                after = "prefix" if tasks else None  # an adjudicator too rules on the prefix blind
                tasks.append(self._task(self._settings.adjudicator, item, kind, after, context))
        return tasks

    def agreement(self, answers: Sequence[Answer]) -> list[Measure]:
        clips = self._rated(answers)
        checks = [
            *agreement.gates(clips, self._settings),
            *agreement.interim(clips, self._settings),
            *agreement.second_rating(clips),
        ]
        return [check.as_measure() for check in checks]

    def pause(self, answer: Answer) -> str | None:
        """Each measure is judged once all its answers are in, so it has the value that `consensus` finds."""
        rated = self._so_far[answer.item]
        self._add(answer, rated)
        self._unanswered[answer.item].discard((answer.rater, answer.kind))
        size = self._settings.interim_clips
        if rated.completed and not rated.clip.calibration and len(self._first) < size:
            self._first[answer.item] = rated
        if len(self._first) < size or answer.item not in self._first:
            return None

        has_all_events = not any(self._unanswered[item] for item in self._first)
        if answer.kind != "prefix" and not has_all_events:
            return None
        failures = []
        for check in agreement.interim(list(self._first.values()), self._settings):
            if check.failure and (has_all_events or check.measure != "interim_event_type_kappa"):
                failures.append(check.failure)
        return " ".join(failures) or None


def _check_prefix(values: Values) -> None:
    is_described = "compatibility" in values and "concern_persists" in values
    if "onset_interval_s" in values and not is_described:
        raise AnswerError("With an onset, also answer the two questions below it.")
