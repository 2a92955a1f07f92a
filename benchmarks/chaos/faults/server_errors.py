"""Servers that answer with an error, or deliver a message twice."""

import socket

from benchmarks.chaos import trial as why
from benchmarks.chaos.arena import LEASE
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import STORE_REQUESTS, for_a_while, set_trap, struck
from tests.support.link import s3_error


@fault(6, "minio")
def store_error(round):
    """S3 answers 500 or 503, before or after it acts."""
    request = round.choices.choice(STORE_REQUESTS)
    error = round.choices.choice([s3_error(500, "InternalError"), s3_error(503, "SlowDown")])
    delivered = round.choices.random() < 0.5
    return struck(round.arena.store_link.answer_at(request, error, delivered=delivered))


def _upset_redis(round, error, upset, mend):
    """The proof is that Redis's own count of that error has risen."""
    if "redis" in round.lasting:
        return None
    counts = []

    def count_and_do(command):
        with round.arena.redis.client() as client:
            counts.append(client.info("errorstats").get(f"errorstat_{error}", {"count": 0})["count"])
            client.execute_command(*command.split())

    count_and_do(upset)
    for_a_while(round, "redis", lambda: count_and_do(mend), leases=1.5)
    return lambda: counts[1] > counts[0]


@fault(1, "redis", (why.SERVER_AWAY,))
def demote_redis(round):
    """Redis read-only, as in a failover."""
    primary = socket.socket()  # it never listens, so Redis keeps its data
    primary.bind(("127.0.0.1", 0))
    round.arena.mend_after(2 * LEASE, primary.close)
    demote = f"REPLICAOF 127.0.0.1 {primary.getsockname()[1]}"
    return _upset_redis(round, "READONLY", demote, "REPLICAOF NO ONE")


@fault(1, "redis", (why.SERVER_AWAY,))
def fill_redis(round):
    """Redis out of memory."""
    return _upset_redis(round, "OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0")


@fault(1, "redis")
def flush_scripts(round):
    """Redis forgets its scripts."""
    return _upset_redis(round, "NOSCRIPT", "SCRIPT FLUSH", "PING")


@fault(1, "redis")
def send_twice(round):
    """Every message delivered twice."""
    return set_trap(round, "send-twice")
