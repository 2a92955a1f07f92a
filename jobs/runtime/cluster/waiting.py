"""Follows a run on the cluster until it ends, and reports its progress.

The client also reconciles its own run, so it needs no live worker to say why the run is stalled.
"""

import time

from jobs.runtime.cluster.dispatch import Dispatcher
from jobs.runtime.progress import Progress, Watcher
from jobs.runtime.runs import Ending
from jobs.runtime.spec import short
from services.board import REDUCE, Glance
from services.broker import Broker
from services.errors import UnreachableError

# A client may share its cores with the workers, so it polls quickly only when the run may be about to end.
QUICK_POLL_SECONDS = 0.1
SLOW_POLL_SECONDS = 0.5
OUTAGE_LEASES = 15  # how long it waits for a server that is away


def why_stalled(broker: Broker, glance: Glance) -> str:
    """What keeps the run from moving. Empty if nothing does."""
    queue = glance.queue
    if not broker.slots(queue):
        return f"No worker serves the {queue} queue. Start one: python -m worker {queue}"
    if glance.notice:
        return f"A worker handed work back. {glance.notice}"
    return ""


def wait_for(dispatcher: Dispatcher, watch: Watcher) -> Ending:
    cluster = dispatcher.cluster
    run = dispatcher.generation.run
    tick = cluster.settings.tick_seconds
    patience = OUTAGE_LEASES * cluster.settings.lease_seconds
    last_answer = time.monotonic()
    while True:
        pause = min(SLOW_POLL_SECONDS, tick)
        try:
            glance = dispatcher.board.glance()
            if glance.queue == REDUCE.queue:
                pause = QUICK_POLL_SECONDS
            watch(_progress(cluster.broker, glance))

            is_due = time.monotonic() - last_answer >= tick
            if glance.ending or is_due:
                is_our_turn = cluster.take_turn(run)
                if glance.ending or is_our_turn:
                    ending = dispatcher.reconcile()
                    if ending:
                        return ending
                last_answer = time.monotonic()
        except UnreachableError as error:
            if time.monotonic() - last_answer > patience:
                follow = f"holdout-jobs status {short(run)} --wait"
                raise UnreachableError(
                    f"{error}\nThe run goes on when it is back. Follow it: `{follow}`"
                ) from error
            watch(Progress("", 0, 0, notice=str(error)))
        time.sleep(pause)


def _progress(broker: Broker, glance: Glance) -> Progress:
    return Progress(
        stage=glance.stage,
        done=glance.done,
        total=glance.total,
        cached=glance.cached,
        notice="" if glance.ending else why_stalled(broker, glance),
    )
