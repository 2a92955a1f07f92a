"""Keeping a run's messages flowing: sending them, finding lost ones, and closing the run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

from jobs.runtime.reducer import REDUCER_KEY, REDUCER_LABEL
from jobs.runtime.runs import ACTIVE, Ending, Generation
from jobs.runtime.shards import Fault, StagePlan, result_key
from services.board import REDUCE, Board, Ticket
from services.broker import Broker
from services.errors import JobsError, UnreachableError
from services.logging import log
from services.queue import Address, Queues
from services.records import read_or_set_aside
from services.settings import Settings
from services.store import Store, StoreWriteError

MESSAGES_PER_SLOT = 3  # one running and two queued: workers never starve, and other runs never wait long
MIN_WINDOW = 4

_DIED = Fault("crashed", "its worker died or lost its lease. It may have run out of memory.")


class LostPlanError(JobsError):
    """A stage's plan is gone from the store. The reducer writes it again."""


@lru_cache(maxsize=8)
def read_plan(generation: Generation, name: str) -> StagePlan:
    plan = read_or_set_aside(generation.store, generation.key(f"stages/{name}"), StagePlan)
    if plan is None:
        raise LostPlanError(f"The store {generation.store.url} does not hold the plan of this stage.")
    return plan


class Cluster:
    """One process's connections to the store and the broker."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.store = store
        self.broker = Broker(settings)
        self.queues = Queues(self.broker)

    def close(self) -> None:
        self.queues.close()
        self.broker.close()

    def active(self) -> list[Generation]:
        """The generations that were given to the cluster and have not been closed."""
        found = []
        for key in self.store.keys(ACTIVE):
            with suppress(ValueError):  # a stray file must not stop the reconciler
                run, number, job = key.removeprefix(ACTIVE).split(".")
                found.append(Generation(self.store, run, int(number), job))
        return found

    def reconcile_all(self) -> None:
        """Every worker calls this on a timer, and one of them gets the turn. It is never queued."""
        # The turn is the store's, or a worker that was set up with another store could keep it for ever.
        if not self.broker.take_turn(f"reconcile:{self.store.url}", self.settings.tick_seconds * 0.9):
            return
        read_queue = cache(self.queues.queued)  # once for all runs
        for generation in self.active():
            try:
                Dispatcher(self, generation).reconcile(read_queue)
            except UnreachableError:
                raise
            except Exception:
                log.exception("reconcile_failed", run=generation.run)


class Dispatcher:
    def __init__(self, cluster: Cluster, generation: Generation) -> None:
        self.cluster = cluster
        self.generation = generation
        self.board = Board(cluster.broker, generation.run, generation.number)

    def start(self) -> None:
        if self.cluster.store.create(self.generation.active_key, b""):
            self.board.clear()  # Redis may remember this run from a store that has since been replaced
        self.fill()

    def fill(self, queue: str = REDUCE.queue) -> None:
        window = max(MIN_WINDOW, MESSAGES_PER_SLOT * self.cluster.broker.slots(queue))
        for ticket in self.board.fill(window):
            self._send(ticket)

    def _send(self, ticket: Ticket) -> None:
        self.cluster.queues.send(self.generation.job, self.generation.run, self.generation.number, ticket)

    def close(self, ending: Ending) -> None:
        try:
            with suppress(StoreWriteError):  # the run stays active, and a later pass records its ending
                self.generation.end(ending)
                self.cluster.store.delete(self.generation.active_key)
        finally:
            self.board.close(ending.model_dump_json())

    def reconcile(self, read_queue: Callable[[str], set[Address]] | None = None) -> Ending | None:
        """Mend whatever is lost, and return the run's ending if it has one. Safe to run at any time."""
        glance = self.board.glance()
        ending = self.generation.ending()
        if ending is None and glance.ending:
            ending = Ending.model_validate_json(glance.ending)
        if ending:
            self.close(ending)
            return ending

        lost = self.board.take_lost()
        read_queue = read_queue or cache(self.cluster.queues.queued)
        for ticket, position in lost:
            if position is not None:
                self.settle(ticket, position, _DIED)
            elif (self.generation.run, self.generation.number, str(ticket)) not in read_queue(ticket.queue):
                log.info("message_sent_again", run=self.generation.run, ticket=str(ticket))
                self._send(ticket)
        self.fill(glance.queue)
        return None

    def settle(self, ticket: Ticket, position: int, fault: Fault) -> None:
        """Decide what follows a fault at shard `position` of a ticket: hand back, retry, or fail the run."""
        if fault.kind in ("unsuitable", "unreachable"):
            log.warning("handed_back", run=self.generation.run, ticket=str(ticket), reason=fault.message)
            self.board.hand_back(ticket, fault.message)
            return
        try:
            self._count(ticket, position, fault)
        except LostPlanError:
            self.board.request_audit()
            self.board.finish(ticket)
        except UnreachableError as error:
            self.board.hand_back(ticket, str(error))
        except JobsError as error:
            self.close(Ending.failure(error))
        else:
            self._retry(ticket, position, fault)

    def _count(self, ticket: Ticket, position: int, fault: Fault) -> None:
        if ticket == REDUCE:  # its attempts are counted anew after each stage, as a shard's would be
            planned = len(self.cluster.store.keys(self.generation.key("stages/")))
            key, label = f"{REDUCER_KEY}{planned}", REDUCER_LABEL
        else:
            shard = read_plan(self.generation, ticket.plan).shards[position]
            if self.cluster.store.exists(result_key(ticket.stage, shard)):
                return  # the worker died after the shard, not in it
            key, label = shard.key, shard.label
        if fault.kind == "refused":
            self.generation.record_attempt(key, fault.attempt(label))
            raise fault.error()
        self.generation.count_attempt(key, fault.attempt(label), self.cluster.settings.max_attempts)

    def _retry(self, ticket: Ticket, position: int, fault: Fault) -> None:
        if fault.kind == "lost_blob":
            self.board.request_audit()
        if fault.kind == "lost_blob" or ticket == REDUCE:
            self.board.finish(ticket)
            return
        # The retry travels alone, so that a shard that kills its process takes no other with it.
        parts = [replace(ticket, start=position, stop=position + 1), replace(ticket, start=position + 1)]
        self.board.finish(ticket, position - ticket.start, [part for part in parts if part.start < part.stop])
