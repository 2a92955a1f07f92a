"""Everything that a rater's browser is told, apart from media. It is a whitelist: each key is named here."""

from jobs.rating.desk import Desk
from jobs.rating.forms import Choice, Form, Question, Text
from jobs.rating.queues import Turn
from jobs.rating.tasks import Video

View = dict[str, object]


def rater_view(desk: Desk, rater: str) -> View:
    queue = [_turn_view(turn) for turn in desk.queue(rater)]
    waiting = desk.queues.practice if desk.log.is_paused else desk.queues.waiting
    previous = None
    if correctable := desk.correctable(rater):
        turn, answer = correctable
        previous = {**_turn_view(turn), "corrects": desk.version(answer)}
    return {
        "title": desk.study.title,
        "name": rater,
        "status": "rating" if queue else _why_idle(desk),
        "done": desk.queues.done[rater],
        "left": len(waiting[rater]),
        "queue": queue,
        "previous": previous,
        **rubric_view(desk),
    }


def rubric_view(desk: Desk) -> View:
    addenda = [{"date": stamp.time[:10], "text": stamp.text} for stamp in desk.log.addenda]
    return {"rubric": desk.study.rubric, "addenda": addenda}


def _why_idle(desk: Desk) -> str:
    if desk.log.is_closed:
        return "closed"
    return "paused" if desk.log.is_paused else "waiting"


def _turn_view(turn: Turn) -> View:
    task = turn.task
    view: View = {
        "id": turn.id,
        "stage": _stage(turn),
        "form": _form_view(task.form),
        "context": list(task.context),
        "final": task.final or turn.entry == "practice",
    }
    if isinstance(task.media, Video):
        video = task.media
        view["video"] = {"anchor": video.anchor, "hold": video.hold, "pauses": video.pauses_at_anchor}
    else:
        view["pictures"] = [picture.caption for picture in task.media or ()]
    return view


def _stage(turn: Turn) -> str:
    if turn.entry == "practice":
        return "calibration, again"
    return turn.batch or "adjudication"


def _form_view(form: Form) -> View:
    questions = [_question_view(question) for question in form.questions]
    return {"title": form.title, "instruction": form.instruction, "questions": questions}


def _question_view(question: Question) -> View:
    view: View = {
        "type": type(question).__name__.lower(),
        "name": question.name,
        "label": question.label,
        "required": question.required,
    }
    if isinstance(question, Text):
        view["longest"] = question.longest
    if isinstance(question, Choice):
        options = []
        for option in question.options:
            label = option.label or option.value.replace("_", " ")
            options.append({"value": option.value, "label": label, "key": option.key, "alone": option.alone})
        view |= {"options": options, "several": question.several, "other": question.allows_other}
    return view
