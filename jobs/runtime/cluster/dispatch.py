"""Sends a run's messages to the workers, sends lost ones again, and closes the run when it has ended.

A *ticket* is one message's worth of work: a range of a stage's shards, or a turn of the reducer. The run's
*board* in Redis tracks the tickets (see `services/board.py`). To *reconcile* is to compare the board with
the store and the queues, and to mend what was lost.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

from jobs.runtime.generations import ACTIVE, REDUCER_KEY, REDUCER_LABEL, Generation
from jobs.runtime.runs import Ending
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
MIN_WINDOW = 4  # messages in flight, even while no worker is there
TURN_SHARE = 0.9  # of a tick: a turn to reconcile must be over before the next tick comes

_DIED = Fault("crashed", "its worker died or lost its lease. It may have run out of memory.")


class LostPlanError(JobsError):
    """A stage's plan is gone from the store. The reducer writes it again."""


@lru_cache(maxsize=8)
def read_plan(generation: Generation, name: str) -> StagePlan:
    key = generation.key(f"stages/{name}")
    plan = read_or_set_aside(generation.store, key, StagePlan)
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
                generation = Generation(self.store, run, int(number), job)
                found.append(generation)
        return found

    def take_turn(self, name: str) -> bool:
        """Whether this process is the one, of all that ask in this tick, to do the work called `name`."""
        seconds = self.settings.tick_seconds * TURN_SHARE
        return self.broker.take_turn(name, seconds)

    def reconcile_all(self) -> None:
        """Reconcile every active run. Each worker calls this on a timer, and one of them gets the turn."""
        # Each store has its own turn. Otherwise a worker with the wrong store could take it every time.
        if not self.take_turn(f"reconcile:{self.store.url}"):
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
    """Moves the tickets of one generation. It keeps no state, so any process may make one at any time."""

    def __init__(self, cluster: Cluster, generation: Generation) -> None:
        self.cluster = cluster
        self.generation = generation
        self.board = Board(cluster.broker, generation.run, generation.number)
        self._store = cluster.store

    def start(self) -> None:
        """Mark the generation as the cluster's, and send its first message."""
        is_new = self._store.create(self.generation.active_key, b"")
        if is_new:
            self.board.clear()  # Redis may remember this run from a store that has since been replaced
        self.fill()

    def fill(self, queue: str = REDUCE.queue) -> None:
        """Send waiting tickets, until enough are in flight to keep the workers of `queue` busy."""
        slots = self.cluster.broker.slots(queue)
        window = max(MIN_WINDOW, MESSAGES_PER_SLOT * slots)
        for ticket in self.board.fill(window):
            self._send(ticket)

    def _send(self, ticket: Ticket) -> None:
        generation = self.generation
        self.cluster.queues.send(generation.job, generation.run, generation.number, ticket)

    def close(self, ending: Ending) -> None:
        """Record the ending, and stop the run's messages."""
        try:
            with suppress(StoreWriteError):  # the run stays active, and a later pass records its ending
                self.generation.end(ending)
                self._store.delete(self.generation.active_key)
        finally:
            self.board.close(ending.model_dump_json())

    def reconcile(self, read_queue: Callable[[str], set[Address]] | None = None) -> Ending | None:
        """Mend whatever is lost, and return the run's ending if it has one. Safe to run at any time."""
        glance = self.board.glance()
        ending = self.generation.ending()
        if ending is None and glance.ending:  # the store was too full to record it
            ending = Ending.model_validate_json(glance.ending)
        if ending:
            self.close(ending)
            return ending

        read_queue = read_queue or cache(self.cluster.queues.queued)
        for ticket, position in self.board.take_lost():
            if position is None:  # no worker has started it
                self._send_unless_queued(ticket, read_queue(ticket.queue))
            else:
                self.settle(ticket, position, _DIED)
        self.fill(glance.queue)
        return None

    def _send_unless_queued(self, ticket: Ticket, queued: set[Address]) -> None:
        run = self.generation.run
        address = (run, self.generation.number, str(ticket))
        if address not in queued:
            log.info("message_sent_again", run=run, ticket=str(ticket))
            self._send(ticket)

    def settle(self, ticket: Ticket, position: int, fault: Fault) -> None:
        """Decide what follows a fault at shard `position` of a ticket: hand back, retry, or fail the run."""
        board = self.board
        if fault.kind in ("unsuitable", "unreachable"):
            log.warning(
                "handed_back",
                run=self.generation.run,
                ticket=str(ticket),
                reason=fault.message,
            )
            board.hand_back(ticket, fault.message)
            return
        try:
            self._count_attempt(ticket, position, fault)
        except LostPlanError:
            board.request_audit()
            board.finish(ticket)
        except UnreachableError as error:
            board.hand_back(ticket, str(error))
        except JobsError as error:
            self.close(Ending.failure(error))
        else:
            self._retry(ticket, position, fault)

    def _count_attempt(self, ticket: Ticket, position: int, fault: Fault) -> None:
        """Record the failed attempt. Raises the error that fails the run, if there is to be no other."""
        generation = self.generation
        if ticket == REDUCE:
            # The reducer's attempts are counted anew after each stage, as a shard's would be.
            stages_planned = len(generation.keys("stages/"))
            key = f"{REDUCER_KEY}{stages_planned}"
            attempt = fault.attempt(REDUCER_LABEL)
        else:
            plan = read_plan(generation, ticket.plan)
            shard = plan.shards[position]
            if self._store.exists(result_key(ticket.stage, shard)):
                return  # the worker died after the shard, not in it
            key = shard.key
            attempt = fault.attempt(shard.label)

        if fault.kind == "refused":
            generation.record_attempt(key, attempt)
            raise fault.error()
        max_attempts = self.cluster.settings.max_attempts
        generation.count_attempt(key, attempt, max_attempts)

    def _retry(self, ticket: Ticket, position: int, fault: Fault) -> None:
        board = self.board
        # An empty board gets the reducer's ticket, and the reducer plans whatever is still missing.
        if fault.kind == "lost_blob":
            board.request_audit()
            board.finish(ticket)
            return
        if ticket == REDUCE:
            board.finish(ticket)
            return

        # The retry travels alone, so that a shard that kills its process takes no other with it.
        following = [replace(ticket, start=position, stop=position + 1)]
        if position + 1 < ticket.stop:
            following.append(replace(ticket, start=position + 1))
        done = position - ticket.start
        board.finish(ticket, done, following)
