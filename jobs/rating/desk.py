"""The rules of who may see and answer what, and when. The web application only carries requests here.

No method waits, so each runs whole before the next: two tabs or a double click cannot interleave.
"""

from collections.abc import Iterator, Mapping

from jobs.rating.links import Links, Secret
from jobs.rating.log.entries import FORMAT, STAMP, Kind
from jobs.rating.log.writing import Writer
from jobs.rating.queues import Queues, Turn
from jobs.rating.study import RatingStudy
from jobs.rating.tasks import Answer, Batch
from services import VERSION
from services.errors import InputError


class NoSuchTaskError(Exception):
    """One error for a task that is unknown, another's or not yet due, so that asking tells nothing."""


class RefusedError(Exception):
    """A request that the state of the study forbids. Its text says why."""


class Desk:
    def __init__(self, study: RatingStudy, writer: Writer, secret: Secret, where: str) -> None:
        self.study = study
        self.writer = writer
        self.log = writer.log
        self.secret = secret
        self.queues = Queues(study, secret)
        self.links = Links(secret, study.people, self.log)
        self._check_study(where)
        self._catch_up()

    def _check_study(self, where: str) -> None:
        reserved = {self.study.item_key, "rater", "task", STAMP}
        for batch in self.study.batches:
            for form in {id(task.form): task.form for task in batch.tasks}.values():
                for question in form.questions:
                    if question.name in reserved:
                        raise InputError(f"A question cannot be called {question.name!r}. Rename it.")

        digests = {batch.name: batch.digest for batch in self.study.batches}
        for name, opened in self.log.batches.items():
            if digests.get(name) != opened.digest:
                raise InputError(
                    f"{where}, line {opened.line}: {name} was opened with other items or raters than these "
                    "files give. Serve the files that the rating began with, or name another --ratings."
                )

    def _catch_up(self) -> None:
        """Go through the log as if it were happening now, and write what a crash may have left unwritten."""
        reason = None
        for entry in self.log.entries:
            self.queues.follow(entry)
            if entry.stamp.entry == "answer" and not (reason or self.log.pause):
                reason = self.study.pause(entry.answer(self.study.item_key))
        if self.log.is_closed:
            return

        study = self.study
        if not self.log.entries or self.log.inputs != study.inputs:
            self.write(
                "start",
                format=FORMAT,
                family=study.family,
                item_key=study.item_key,
                release=VERSION,
                inputs=dict(study.inputs),
            )
        if not self.log.batches:
            self.open(study.batches[0])
        if reason:
            self.write("pause", text=reason)
        self.writer.flush()

    def write(self, kind: Kind, fields: Mapping[str, object] | None = None, **details: object) -> None:
        entry = self.writer.append(kind, fields, **details)
        self.queues.follow(entry)
        if kind in ("issue", "revoke"):
            self.links = Links(self.secret, self.study.people, self.log)
        if kind == "answer" and not self.log.pause:
            reason = self.study.pause(entry.answer(self.study.item_key))
            if reason:
                self.write("pause", text=reason)

    def open(self, batch: Batch) -> None:
        size = len(batch.tasks)
        self.write("open", batch=batch.name, tasks=size, digest=batch.digest, calibration=batch.calibration)

    # What a rater may do.

    def queue(self, rater: str) -> list[Turn]:
        """The task to do now, and the next that may be loaded before this one is answered."""
        turns = []
        for turn in self._due(rater):
            turns.append(turn)
            if len(turns) == 2:
                break
        return turns

    def _due(self, rater: str) -> Iterator[Turn]:
        waiting = self.queues.practice if self.log.is_paused else self.queues.waiting
        for turn in waiting[rater].values():
            if self._is_due(turn):
                yield turn

    def _is_due(self, turn: Turn) -> bool:
        is_practice = turn.entry == "practice"
        if self.log.is_closed or self.log.is_paused != is_practice:
            return False
        task = turn.task
        answered = self.log.practice if is_practice else self.log.current
        if task.key in answered:
            return False
        return task.after is None or task.key._replace(kind=task.after) in answered

    def correctable(self, rater: str) -> tuple[Turn, Answer] | None:
        """The rater's latest answer, if they may still change it."""
        turn = self.queues.latest.get(rater)
        if turn is None or self.log.is_closed or self.log.is_paused:
            return None
        if not self.log.may_correct(turn.task.key):
            return None
        return turn, self.log.current[turn.task.key]

    def version(self, answer: Answer) -> str:
        """What a correction must quote, so that one from a stale tab cannot undo a later one."""
        return self.secret.name("version", answer.line)

    def show(self, rater: str, turn_id: str) -> Turn:
        """The turn whose media this rater asks for, if they may see it now."""
        turn = self._own(rater, turn_id)
        correctable = self.correctable(rater)
        if not self._is_due(turn) and not (correctable and correctable[0] is turn):
            raise NoSuchTaskError
        task = turn.task
        if task.after and turn.entry != "practice" and task.key not in self.log.shown:
            self.write("shown", self._naming(turn), after=task.after)
        return turn

    def answer(self, rater: str, turn_id: str, given: Mapping[str, object], corrects: str | None) -> None:
        """Store an answer. The same answer again is no error and no new line, so a browser can retry."""
        turn = self._own(rater, turn_id)
        task = turn.task
        earlier = (self.log.practice if turn.entry == "practice" else self.log.current).get(task.key)
        if earlier is None and not self._is_due(turn):
            raise NoSuchTaskError
        values = self.study.record(task, task.form.read(given))
        if earlier and earlier.values == values:
            return
        if earlier and (self.correctable(rater) != (turn, earlier) or corrects != self.version(earlier)):
            raise RefusedError("You have answered that one already, and your first answer stands.")
        self.write(
            turn.entry,
            {**self._naming(turn), **values},
            batch=turn.batch,
            after=task.after,
            final=task.final,
            replaces=earlier.line if earlier else None,
        )

    def _own(self, rater: str, turn_id: str) -> Turn:
        turn = self.queues.turns.get(turn_id)
        if turn is None or turn.task.rater != rater:
            raise NoSuchTaskError
        return turn

    def _naming(self, turn: Turn) -> dict[str, object]:
        task = turn.task
        return {self.study.item_key: task.item, "rater": task.rater, "task": task.kind}
