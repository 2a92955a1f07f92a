"""What the owner's page shows: progress, agreement, links and the raters' notes."""

import asyncio
from collections import Counter
from dataclasses import asdict

from jobs.rating.desk import Desk
from jobs.rating.forms import NOTES
from jobs.rating.owner import next_step
from jobs.rating.queues import servable
from jobs.rating.web.rater_view import View, rubric_view

NOTES_SHOWN = 50


async def owner_view(desk: Desk, url: str) -> View:
    log = desk.log
    view: View = {
        "title": desk.study.title,
        "closed": log.is_closed,
        "pause": log.pause.text if log.pause and log.is_paused else None,
        "notices": _notices(desk),
        "step": _step(desk),
        "batches": _batches(desk),
        "people": _people(desk, url),
        "notes": _notes(desk),
        "log": {"lines": len(log.entries), "head": log.head},
        **rubric_view(desk),
    }
    # The raters' answers should not wait for this arithmetic.
    for name, answers in (("agreement", log.answers), ("practice", list(log.practice.values()))):
        measures = await asyncio.to_thread(desk.study.agreement, answers) if answers else []
        view[name] = [asdict(measure) for measure in measures]
    return view


def _notices(desk: Desk) -> list[str]:
    notices = list(desk.study.notices)
    if desk.log.addenda:
        notices.append(desk.study.advice_on_rubric.format(date=desk.log.addenda[-1].time[:10]))
    return [notice for notice in notices if notice]


def _step(desk: Desk) -> View | None:
    step = next_step(desk)
    if step is None:
        return None
    return {
        "order": step.order.model_dump(),
        "label": step.label,
        "advice": step.advice,
        "obstacle": step.obstacle,
    }


def _batches(desk: Desk) -> list[View]:
    rows: list[View] = []
    for batch in desk.study.batches:
        tasks = list(servable(batch))
        row = {
            "name": batch.name,
            "open": batch.name in desk.log.batches,
            "tasks": len(tasks),
            "done": sum(task.key in desk.log.current for task in tasks),
            "missing": len(batch.tasks) - len(tasks),
        }
        rows.append(row)

    if desk.study.adjudicators:
        rulings = sum(answer.is_ruling for answer in desk.log.current.values())
        waiting: Counter[str] = Counter()
        for adjudicator in desk.study.adjudicators:
            waiting.update(turn.entry for turn in desk.queues.waiting[adjudicator].values())
        tasks_so_far = rulings + waiting["ruling"]
        rows.append(
            {"name": "adjudication", "open": True, "tasks": tasks_so_far, "done": rulings, "missing": 0}
        )
    return rows


def _people(desk: Desk, url: str) -> list[View]:
    queues = desk.queues
    rows: list[View] = []
    for person in desk.study.people:
        row = {
            "name": person,
            "done": queues.done[person],
            "left": len(queues.waiting[person]) + len(queues.practice[person]),
            "link": desk.links.of_person(person, url),
        }
        rows.append(row)
    return rows


def _notes(desk: Desk) -> list[View]:
    """The latest first."""
    notes: list[View] = []
    for answer in reversed(desk.log.answers):
        if NOTES.name in answer.values:
            text = answer.values[NOTES.name]
            notes.append({"rater": answer.rater, "item": answer.item, "task": answer.kind, "text": text})
        if len(notes) == NOTES_SHOWN:
            break
    return notes
