"""A client that waits for the cluster. It reconciles its own run, so it needs no live worker to say why."""

import time

from jobs.runtime.cluster.dispatch import Dispatcher
from jobs.runtime.progress import Progress, Watcher
from jobs.runtime.runs import Ending
from jobs.runtime.spec import short
from services.board import REDUCE, Glance
from services.broker import Broker
from services.errors import UnreachableError

QUICK_POLL_SECONDS, SLOW_POLL_SECONDS = 0.1, 0.5  # a client may share its cores with the workers
OUTAGE_LEASES = 15


def why_stalled(broker: Broker, glance: Glance) -> str:
    if not broker.slots(glance.queue):
        return f"No worker serves the {glance.queue} queue. Start one: python -m worker {glance.queue}"
    return f"A worker handed work back. {glance.notice}" if glance.notice else ""


def wait_for(dispatcher: Dispatcher, watch: Watcher) -> Ending:
    broker, settings = dispatcher.cluster.broker, dispatcher.cluster.settings
    last_answer = time.monotonic()
    next_turn = last_answer + settings.tick_seconds
    while True:
        pause = min(SLOW_POLL_SECONDS, settings.tick_seconds)
        try:
            glance = dispatcher.board.glance()
            if glance.queue == REDUCE.queue:  # the run may be about to end
                pause = QUICK_POLL_SECONDS
            notice = "" if glance.ending else why_stalled(broker, glance)
            watch(Progress(glance.stage, glance.done, glance.total, glance.cached, notice))
            if glance.ending or time.monotonic() >= next_turn:
                is_our_turn = broker.take_turn(dispatcher.generation.run, settings.tick_seconds * 0.9)
                if (glance.ending or is_our_turn) and (ending := dispatcher.reconcile()):
                    return ending
                last_answer = time.monotonic()
                next_turn = last_answer + settings.tick_seconds
        except UnreachableError as error:
            if time.monotonic() - last_answer > OUTAGE_LEASES * settings.lease_seconds:
                follow = f"holdout-jobs status {short(dispatcher.generation.run)} --wait"
                raise UnreachableError(
                    f"{error}\nThe run goes on when it is back. Follow it: `{follow}`"
                ) from error
            watch(Progress("", 0, 0, notice=str(error)))
        time.sleep(pause)
