"""Who has which task still to do. It follows from the study and the log alone, so it outlives a restart."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from jobs.rating.links import Secret
from jobs.rating.log.entries import Entry
from jobs.rating.study import RatingStudy
from jobs.rating.tasks import Answer, Batch, Key, Task


@dataclass(frozen=True)
class Turn:
    """A task as it was given out."""

    id: str  # all that the browser knows it by. Two raters have different ids for one item
    task: Task
    entry: Literal["answer", "ruling", "practice"]  # what the log calls its answer
    batch: str | None = None


class Queues:
    def __init__(self, study: RatingStudy, secret: Secret) -> None:
        self._study = study
        self._secret = secret
        self.turns: dict[str, Turn] = {}  # by id, answered or not
        self.waiting: dict[str, dict[Key, Turn]] = defaultdict(dict)  # by rater, in their order
        self.practice: dict[str, dict[Key, Turn]] = defaultdict(dict)
        self.latest: dict[str, Turn] = {}  # what each rater answered last
        self.done: Counter[str] = Counter()
        self._given: dict[Key, Turn] = {}
        self._answers: dict[str, dict[Key, Answer]] = defaultdict(dict)  # the raters', by item
        self._disputes: dict[str, list[Turn]] = {}  # by item
        self._ruled: dict[tuple[str, str], str] = {}  # the adjudicator, by item and kind
        self._needed: dict[str, set[Key]] = defaultdict(set)  # by item
        for batch in study.batches:
            for task in servable(batch):
                self._needed[task.item].add(task.key)

    def follow(self, entry: Entry) -> None:
        kind = entry.stamp.entry
        if kind == "open":
            (batch,) = [batch for batch in self._study.batches if batch.name == entry.stamp.batch]
            self._open(batch)
        elif kind == "recalibrate":
            for batch in self._study.batches:
                if batch.calibration:
                    self._give_practice(batch)
        elif kind == "practice":
            key = entry.key(self._study.item_key)
            self.practice[key.rater].pop(key, None)
        elif kind in ("answer", "ruling"):
            self._note(entry.answer(self._study.item_key))

    def _open(self, batch: Batch) -> None:
        # Calibration is over. A task of it is left only if its media was missing then, and has come since.
        calibrations = {each.name for each in self._study.batches if each.calibration}
        for turns in self.waiting.values():
            for turn in list(turns.values()):
                if turn.batch in calibrations:
                    del turns[turn.task.key], self.turns[turn.id]
        for task in self._in_order(batch):
            self._give(task, "answer", batch.name)

    def _in_order(self, batch: Batch) -> list[Task]:
        """The items in a secret random order. All raters share it, so that items are finished early."""

        def place(task: Task) -> tuple[str, bool]:
            return self._secret.name("order", task.item), task.after is not None

        return sorted(servable(batch), key=place)

    def _give(self, task: Task, entry: Literal["answer", "ruling"], batch: str | None = None) -> Turn:
        # With the context in its id, a ruling on answers that have since been corrected finds no task.
        turn = Turn(self._secret.name(entry, task.key, list(task.context)), task, entry, batch)
        self.turns[turn.id] = turn
        self._given[task.key] = turn
        self.waiting[task.rater][task.key] = turn
        return turn

    def _give_practice(self, batch: Batch) -> None:
        for task in self._in_order(batch):
            turn = Turn(self._secret.name("practice", task.key), task, "practice", batch.name)
            self.turns[turn.id] = turn
            self.practice[task.rater][task.key] = turn

    def _note(self, answer: Answer) -> None:
        if self.waiting[answer.rater].pop(answer.key, None):
            self.done[answer.rater] += 1
        if answer.key in self._given:
            self.latest[answer.rater] = self._given[answer.key]
        if answer.is_ruling:
            self._ruled[answer.item, answer.kind] = answer.rater
            if answer.key in self._given:
                return
        else:
            self._answers[answer.item][answer.key] = answer
        self._find_disputes(answer.item)

    def _find_disputes(self, item: str) -> None:
        for turn in self._disputes.pop(item, []):
            if self.waiting[turn.task.rater].pop(turn.task.key, None):
                del self.turns[turn.id]
        answers = self._answers[item]
        if not self._needed[item].issubset(answers):
            return

        self._disputes[item] = []
        for task in self._study.disputes(item, list(answers.values())):
            if task.media is None or (item, task.kind) in self._ruled:
                continue
            if task.after and self._ruled.get((item, task.after), task.rater) != task.rater:
                task = replace(task, after=None)  # an adjudicator who has since been replaced ruled on that
            self._disputes[item].append(self._give(task, "ruling"))


def servable(batch: Batch) -> Iterator[Task]:
    """The tasks that have their media, and that wait for no task which lacks it."""
    missing = {task.key for task in batch.tasks if task.media is None}
    for task in batch.tasks:
        waits_in_vain = task.after and task.key._replace(kind=task.after) in missing
        if task.media is not None and not waits_in_vain:
            yield task
