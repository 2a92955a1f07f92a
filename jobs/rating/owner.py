"""What the owner of a study can do: open batches, add to the rubric, end a pause, revoke links, and close."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from jobs.rating.desk import Desk, RefusedError
from jobs.rating.tasks import Batch

MAX_ADDENDUM = 5000


class Order(BaseModel, frozen=True, extra="forbid"):
    action: Literal["open", "rubric", "recalibrate", "resume", "revoke", "issue", "close"]
    # A batch's name, a person's name, or the addition to the rubric.
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_ADDENDUM)] = ""


@dataclass(frozen=True)
class Step:
    """What moves the study on next."""

    order: Order
    label: str
    advice: str = ""
    obstacle: str | None = None  # why it cannot be taken yet


def next_step(desk: Desk) -> Step | None:
    log = desk.log
    if log.is_closed:
        return None
    if log.is_paused:
        return _step_in_pause(desk)
    for batch in desk.study.batches:
        if batch.name not in log.batches:
            return _opening(desk, batch)
    advice = "Closing marks the log as whole. Nobody can answer after that, and it cannot be undone."
    return Step(Order(action="close"), "Close the study", advice)


def _step_in_pause(desk: Desk) -> Step:
    log = desk.log
    obstacle = None if log.has_addendum_since_pause else "Add to the rubric first."
    has_calibration = any(batch.calibration for batch in desk.study.batches)
    if has_calibration and not log.is_recalibrating:
        advice = "Everyone rates the calibration items again, with the new rubric. That changes no label."
        return Step(Order(action="recalibrate"), "Calibrate again", advice, obstacle)
    behind = [rater for rater, turns in desk.queues.practice.items() if turns]
    return Step(Order(action="resume"), "Resume the rating", obstacle=obstacle or _calibrating(behind))


def _opening(desk: Desk, batch: Batch) -> Step:
    calibrations = {each.name for each in desk.study.batches if each.calibration}
    behind = []
    for rater, turns in desk.queues.waiting.items():
        if any(turn.batch in calibrations for turn in turns.values()):
            behind.append(rater)
    return Step(
        Order(action="open", text=batch.name), f"Open {batch.name}", batch.advice, _calibrating(behind)
    )


def _calibrating(raters: list[str]) -> str | None:
    return f"Calibration is not finished by: {', '.join(sorted(raters))}." if raters else None


def carry_out(desk: Desk, order: Order) -> None:
    if desk.log.is_closed:
        raise RefusedError("The study is closed.")
    if order.action == "rubric":
        _add_to_rubric(desk, order.text)
    elif order.action in ("revoke", "issue"):
        if order.text not in desk.study.people:
            raise RefusedError("Nobody in this study has that name.")
        desk.write(order.action, person=order.text)
    else:
        _take_step(desk, order)


def _add_to_rubric(desk: Desk, text: str) -> None:
    if not text:
        raise RefusedError("Type what the raters should read.")
    log = desk.log
    is_repeat = bool(log.addenda) and log.addenda[-1].text == text
    if not is_repeat or (log.is_paused and not log.has_addendum_since_pause):
        desk.write("rubric", text=text)


def _take_step(desk: Desk, order: Order) -> None:
    """An order names its step, so a double click cannot take two."""
    step = next_step(desk)
    if step is None or step.order != order:
        raise RefusedError("That is not the study's next step.")
    if step.obstacle:
        raise RefusedError(step.obstacle)
    if order.action == "open":
        desk.open(next(batch for batch in desk.study.batches if batch.name == order.text))
    else:
        desk.write(order.action)
