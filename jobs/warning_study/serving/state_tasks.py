"""A state validation as the rating server sees it. Disputes follow the rules of `state-validation`."""

from collections import defaultdict
from collections.abc import Sequence

from jobs.formats.documents import validate
from jobs.rating.forms import NOTES, AnswerError, Choice, Form, Option, Question, Text, Values
from jobs.rating.study import Measure, RatingStudy
from jobs.rating.tasks import Answer, Task
from jobs.warning_study.blindness.served import STATE_FAMILY, subject_of
from jobs.warning_study.consensus.agreement import Check, kappa_of
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.records import Record
from jobs.warning_study.protocol.state_settings import UNKNOWN, State
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.unread import COULD_BE_MISREAD
from jobs.warning_study.serving.clips import Clips, batches_of
from jobs.warning_study.state.ratings import Rating, Window, read_rating, reading
from jobs.warning_study.state.sample import TASK, assign
from jobs.warning_study.state.usage import is_doubtful_no
from services.errors import InputError

LONGEST_ANSWER = 80


class StateTasks(RatingStudy):
    def __init__(self, clips: Sequence[Clip], videos: Clips, study: Study) -> None:
        self._study = study
        self._clips = {clip.clip_id: clip for clip in clips}
        self._videos = videos.videos
        self._form = _form(study.state)
        super().__init__(
            family=STATE_FAMILY,
            title="State validation",
            batches=batches_of(assign(clips, study), lambda each: self._task(each.rater, each.clip_id), {}),
            adjudicators=[study.labels.adjudicator],
            item_key="clip_id",
        )

    def _task(self, rater: str, clip_id: str, context: Sequence[str] = ()) -> Task:
        video = self._videos.get((clip_id, TASK))
        return Task(
            rater, clip_id, TASK, self._form, video, context, subject=subject_of(self._clips[clip_id])
        )

    def record(self, task: Task, values: Values) -> Values:
        """The log cannot be edited, so a typed word that `state-validation` would refuse is refused here."""
        try:
            rating = self._rating(Answer(0, task.rater, task.item, task.kind, values))
        except InputError:
            raise AnswerError(COULD_BE_MISREAD) from None
        for field in rating.answers:
            is_open = not self._study.state.fields[field]
            if is_open and is_doubtful_no(rating, field, self._study):
                raise AnswerError(COULD_BE_MISREAD)
        return values

    def _rating(self, answer: Answer) -> Rating:
        record = validate({"clip_id": answer.item, "rater": answer.rater, **answer.values}, Record, "ratings")
        return read_rating(record, answer.line, self._study, "ratings")

    def disputes(self, item: str, answers: Sequence[Answer]) -> list[Task]:
        window = Window([self._rating(answer).answers for answer in answers], ruling=None)
        fields = {}
        for definition in self._study.state.definitions.values():
            if window.verdict(definition).waiting_for == "adjudication":
                fields[definition.field] = sorted(rating[definition.field] for rating in window.ratings)
        if not fields:
            return []
        context = [f"{_label(field)}: raters said {', '.join(said)}" for field, said in fields.items()]
        return [
            self._task(self._study.labels.adjudicator, item, [line.replace("_", " ") for line in context])
        ]

    def agreement(self, answers: Sequence[Answer]) -> list[Measure]:
        """Between each window's first two raters by name, as in the report."""
        by_window = defaultdict(list)
        for answer in sorted(answers, key=lambda answer: answer.rater):
            if not answer.is_ruling:
                by_window[answer.item].append(self._rating(answer).answers)

        settings = self._study.state
        measures = []
        for name in settings.kappa:
            definition = settings.definitions.get(name)
            pairs: list[tuple[object, object]] = []
            for ratings in by_window.values():
                said = [reading(each, definition) if definition else each[name] for each in ratings]
                if len(said) >= 2 and None not in said[:2]:
                    pairs.append((said[0], said[1]))
            check = Check(f"{name}_kappa", kappa_of(pairs), at_least=settings.kappa_target)
            measures.append(check.as_measure())
        return measures


def _form(settings: State) -> Form:
    questions = [_question(field, settings) for field in settings.fields]
    if NOTES.name not in settings.fields:
        questions.append(NOTES)
    return Form("At the moment", "The clip pauses once. Describe that moment.", questions)


def _question(field: str, settings: State) -> Question:
    """An open field offers the answers that count as a yes, so that none is lost to a slip of the finger."""
    declared = settings.fields[field]
    is_needed = field in settings.needed_fields()
    if not declared and not is_needed:
        return Text(field, _label(field), required=False, longest=LONGEST_ANSWER)
    answers = declared or dict.fromkeys([*settings.yes_answers(field), UNKNOWN])
    options = [Option(answer) for answer in answers]
    return Choice(field, _label(field), required=is_needed, options=options, allows_other=not declared)


def _label(field: str) -> str:
    return field.replace("_", " ").capitalize()
