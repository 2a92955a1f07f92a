"""What a worker does with one message: take its lease, reduce or compute, and pass the run on."""

import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any, Self

from jobs.runtime.cluster.dispatch import Cluster, Dispatcher, read_plan
from jobs.runtime.computing import Computer
from jobs.runtime.generations import Generation
from jobs.runtime.job import Stage, UnsuitableWorkerError, find_job
from jobs.runtime.reducer import reduce
from jobs.runtime.replay import Work
from jobs.runtime.shards import Fault, StagePlan
from jobs.runtime.upgrades import why_outdated
from services import VERSION
from services.board import REDUCE, Board, Ticket
from services.errors import UnreachableError
from services.log_context import log_context
from services.logging import log
from services.settings import Settings
from services.store import Store


class _Lease:
    """A worker's claim on a ticket. If it lapses, the reconciler takes the worker for dead.

    A thread renews it, so that a shard may take many leases.
    """

    def __init__(self, board: Board, ticket: Ticket, settings: Settings) -> None:
        self._board = board
        self._ticket = ticket
        self._settings = settings
        self._owner = uuid.uuid4().hex
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        self.position = ticket.start  # the shard at hand, which gets the blame if the worker dies
        self._moved_at = time.monotonic()

    def claim(self) -> bool:
        return self._board.claim(self._ticket, self._owner)

    def move_to(self, position: int) -> bool:
        """Go on to another shard. False if the ticket is no longer this worker's."""
        self.position = position
        self._moved_at = time.monotonic()
        return self._board.renew(self._ticket, self._owner, position)

    def _keep(self) -> None:
        # The worker's main process stops an overdue shard. Should that be stuck too, the lease must lapse.
        longest = self._settings.shard_seconds + self._settings.lease_seconds
        while not self._stop.wait(self._settings.tick_seconds):
            if time.monotonic() - self._moved_at > longest:
                continue
            with suppress(UnreachableError):
                self._board.renew(self._ticket, self._owner, self.position)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()


def handle(cluster: Cluster, generation: Generation, ticket: Ticket) -> Fault | None:
    """Do the ticket's work. A fault is returned only for the record: it has been dealt with."""
    dispatcher = Dispatcher(cluster, generation)
    lease = _Lease(dispatcher.board, ticket, cluster.settings)
    with log_context(run=generation.run, job=generation.job):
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
                    fault = _compute(generation, ticket, lease, cluster.settings)
            except Exception as error:
                fault = Fault.of(error)
            if fault and fault.kind != "unreachable":
                fault = _blame_wrong_store(generation, fault)
            if fault and fault.kind == "unsuitable":
                fault = _fail_if_outdated(cluster, generation, fault)

        if fault:
            dispatcher.settle(ticket, lease.position, fault)
        else:
            dispatcher.board.finish(ticket, _size(ticket), following)
        next_queue = following[0].queue if following else ticket.queue
        dispatcher.fill(next_queue)
        return fault


class _StageNeededError(Exception):
    """Leaves a plan at the first stage that lacks results, so that the reducer does not wait for them."""

    def __init__(self, work: Work) -> None:
        self.work = work


def _leave_plan(work: Work) -> None:
    raise _StageNeededError(work)


def _reduce(dispatcher: Dispatcher) -> Sequence[Ticket]:
    """Replay the plan. Return the tickets of the next stage, or none if the run has ended."""
    generation = dispatcher.generation
    settings = dispatcher.cluster.settings
    audit = dispatcher.board.wants_audit()
    try:
        ending = generation.ending()
        if ending is None:
            ending = reduce(generation, settings, _leave_plan, audit=audit, is_replayed=True)
    except _StageNeededError as needed:
        plan = needed.work.plan
        tickets = _tickets(needed.work)
        total = len(plan.shards)
        cached = total - sum(map(_size, tickets))
        dispatcher.board.begin_stage(plan.stage, total, cached)
        if audit:  # only now, so that the request outlives a reducer that dies
            dispatcher.board.end_audit()
        return tickets
    dispatcher.close(ending)
    return ()


def _size(ticket: Ticket) -> int:
    return ticket.stop - ticket.start


def _tickets(work: Work) -> list[Ticket]:
    """A ticket for each block of `per_message` shards that lacks a result.

    Blocks lie on a fixed grid, so that after Redis is wiped a running lease still matches its ticket.
    """
    plan = work.plan
    size = work.per_message
    blocks = {index // size for index in work.missing}
    tickets = []
    for block in sorted(blocks):
        start = block * size
        stop = min(start + size, len(plan.shards))
        tickets.append(Ticket(plan.queue, plan.stage, plan.name, start, stop))
    return tickets


def _compute(generation: Generation, ticket: Ticket, lease: _Lease, settings: Settings) -> Fault | None:
    """Compute the ticket's shards in order, and stop at the first fault."""
    store = generation.store
    plan = read_plan(generation, ticket.plan)
    stage = _stage_for(generation.job, plan)
    if stage.runs_user_code and not settings.allow_model_code:
        raise UnsuitableWorkerError(
            "The run's model is its author's own code. Start a `gpu` worker with JOBS_ALLOW_MODEL_CODE=1."
        )
    shards = plan.shards[ticket.start : ticket.stop]
    with closing(_computer_for(store).compute(stage, shards)) as answers:
        for following, fault in enumerate(answers, start=ticket.start + 1):
            if fault:
                return fault
            if following < ticket.stop and not lease.move_to(following):
                break  # cancelled, or taken over. The reducer goes by the store, so nothing is missed.
    return None


@lru_cache(maxsize=1)
def _computer_for(store: Store) -> Computer:
    return Computer(store)


def _stage_for(job_name: str, plan: StagePlan) -> Stage[Any, Any]:
    """The code for a planned stage. It must have the very version that the reducer planned."""
    job = find_job(job_name)
    stages = job.stages if job else ()
    for stage in stages:
        if stage.name == plan.stage and stage.version == plan.version:
            return stage
    raise UnsuitableWorkerError(
        f"The run needs method version {plan.version} of {plan.stage}, which release {VERSION} lacks."
    )


def _blame_wrong_store(generation: Generation, fault: Fault) -> Fault:
    """A worker that is set up with another store must not fail a run that it cannot even see."""
    try:
        if generation.keys(""):
            return fault
    except UnreachableError as error:
        return Fault.of(error)
    return Fault("unsuitable", f"A worker's store, {generation.store.url}, does not hold this run.")


def _fail_if_outdated(cluster: Cluster, generation: Generation, fault: Fault) -> Fault:
    """End a run of an earlier method version once every worker is upgraded, or it would wait for ever.

    While a worker of another release is alive, the ticket is handed back, since that one may finish the run.
    """
    try:
        releases = {worker.release for worker in cluster.broker.workers()}
        if releases != {VERSION}:
            return fault
        reason = why_outdated(generation.store, generation.run)
    except UnreachableError as error:
        return Fault.of(error)
    if not reason:
        return fault
    return Fault("refused", reason)
