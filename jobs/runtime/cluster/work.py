"""What a worker does with one message."""

import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, Self

import structlog

from jobs.runtime.cluster.dispatch import Cluster, Dispatcher, read_plan
from jobs.runtime.job import Stage, UnsuitableWorkerError, find_job
from jobs.runtime.reducer import reduce
from jobs.runtime.replay import Work
from jobs.runtime.runs import Generation
from jobs.runtime.shards import Fault, StagePlan, compute_shard
from services import VERSION
from services.blobs import Blobs
from services.board import REDUCE, Board, Ticket
from services.errors import UnreachableError
from services.logging import log


class _Lease:
    """Renewed from a thread, so that a shard may take as long as it likes."""

    def __init__(self, board: Board, ticket: Ticket, tick_seconds: float) -> None:
        self._board = board
        self._ticket = ticket
        self._tick_seconds = tick_seconds
        self._owner = uuid.uuid4().hex
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self.position = ticket.start

    def claim(self) -> bool:
        return self._board.claim(self._ticket, self._owner)

    def move_to(self, position: int) -> bool:
        self.position = position
        return self._board.renew(self._ticket, self._owner, position)

    def _keep(self) -> None:
        while not self._stop.wait(self._tick_seconds):
            with suppress(UnreachableError):
                self._board.renew(self._ticket, self._owner, self.position)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()


class _StageNeededError(Exception):
    def __init__(self, work: Work) -> None:
        self.work = work


def _leave_plan(work: Work) -> None:
    raise _StageNeededError(work)


def _tickets(work: Work) -> list[Ticket]:
    """A ticket for each block of `per_message` shards that lacks a result.

    Blocks lie on a fixed grid, so that after Redis is wiped a running lease still matches its ticket.
    """
    size, total = work.per_message, len(work.plan.shards)
    blocks = [block for block, _ in groupby(work.missing, key=lambda index: index // size)]
    return [
        Ticket(work.plan.queue, work.plan.stage, work.plan.name, block * size, min(total, (block + 1) * size))
        for block in blocks
    ]


def _stage_for(job_name: str, plan: StagePlan) -> Stage[Any, Any]:
    job = find_job(job_name)
    for stage in job.stages if job else ():
        if (stage.name, stage.version) == (plan.stage, plan.version):
            return stage
    raise UnsuitableWorkerError(
        f"The run needs method version {plan.version} of {plan.stage}, which release {VERSION} lacks."
    )


def _reduce(dispatcher: Dispatcher) -> Sequence[Ticket]:
    generation, audit = dispatcher.generation, dispatcher.board.take_audit_request()
    try:
        ending = generation.ending() or reduce(
            generation, dispatcher.cluster.settings, _leave_plan, audit=audit
        )
    except _StageNeededError as needed:
        tickets, total = _tickets(needed.work), len(needed.work.plan.shards)
        cached = total - sum(ticket.stop - ticket.start for ticket in tickets)
        dispatcher.board.begin_stage(needed.work.plan.stage, total, cached)
        return tickets
    dispatcher.close(ending)
    return ()


def _compute(generation: Generation, ticket: Ticket, lease: _Lease) -> Fault | None:
    plan = read_plan(generation, ticket.plan)
    stage = _stage_for(generation.job, plan)
    with Blobs(generation.store) as blobs:
        for position in range(ticket.start, ticket.stop):
            if position > ticket.start and not lease.move_to(position):
                break  # cancelled, or taken over. The reducer goes by the store, so nothing is missed.
            if fault := compute_shard(generation.store, blobs, stage, plan.shards[position]):
                return fault
    return None


def handle(cluster: Cluster, generation: Generation, ticket: Ticket) -> Fault | None:
    dispatcher = Dispatcher(cluster, generation)
    lease = _Lease(dispatcher.board, ticket, cluster.settings.tick_seconds)
    with structlog.contextvars.bound_contextvars(run=generation.run, job=generation.job):
        if not lease.claim():
            log.info("duplicate_dropped", ticket=str(ticket))
            return None
        fault: Fault | None = None
        following: Sequence[Ticket] = ()
        with lease:
            try:
                if ticket == REDUCE:
                    following = _reduce(dispatcher)
                else:
                    fault = _compute(generation, ticket, lease)
            except Exception as error:
                fault = Fault.of(error)
            if fault and fault.kind != "unreachable":
                fault = _blame_wrong_store(generation, fault)
        if fault:
            dispatcher.settle(ticket, lease.position, fault)
        else:
            dispatcher.board.finish(ticket, ticket.stop - ticket.start, following)
        dispatcher.fill(following[0].queue if following else ticket.queue)
        return fault


def _blame_wrong_store(generation: Generation, fault: Fault) -> Fault:
    """A worker that is set up with another store must not fail a run that it cannot even see."""
    try:
        if generation.store.keys(generation.key("")):
            return fault
    except UnreachableError as error:
        return Fault.of(error)
    return Fault("unsuitable", f"A worker's store, {generation.store.url}, does not hold this run.")
