"""Connections that are reset, silent or slow."""

from benchmarks.chaos import trial as why
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import STORE_REQUESTS, for_a_while, struck

REDIS_COMMANDS = [b"BRPOP", b"EVALSHA", b"LPUSH", b"MULTI", b"PUBLISH", b"SMEMBERS", b"LLEN", b"\nSET\r"]


@fault(5, "redis")
def reset_redis_request(round):
    """Redis connection reset before a chosen command."""
    command = round.choices.choice(REDIS_COMMANDS)
    return struck(round.arena.redis_link.reset_at(command))


@fault(6, "redis")
def lose_redis_answer(round):
    """Redis connection reset after a chosen command."""
    command = round.choices.choice(REDIS_COMMANDS)
    return struck(round.arena.redis_link.reset_at(command, delivered=True))


@fault(4, "minio")
def reset_store_request(round):
    """S3 connection reset before a chosen request."""
    request = round.choices.choice(STORE_REQUESTS)
    return struck(round.arena.store_link.reset_at(request))


@fault(5, "minio")
def lose_store_answer(round):
    """S3 connection reset after a chosen request."""
    request = round.choices.choice(STORE_REQUESTS)
    return struck(round.arena.store_link.reset_at(request, delivered=True))


@fault(2, "redis", (why.ATTEMPTS_SPENT,))
def silence_redis(round):
    """Every Redis connection left half open."""
    return round.arena.redis_link.go_silent()


@fault(2, "minio")
def silence_store(round):
    """Every S3 connection left half open."""
    return round.arena.store_link.go_silent()


def _slow_down(round, link):
    if link in round.lasting:
        return None
    before = link.delayed_pieces
    delayed = []

    def speed_up():
        link.delay = 0
        delayed.append(link.delayed_pieces - before)

    link.delay = round.choices.uniform(0.1, 1)
    for_a_while(round, link, speed_up)
    return lambda: any(delayed)


@fault(2, "redis")
def slow_redis(round):
    """Slow link to Redis."""
    return _slow_down(round, round.arena.redis_link)


@fault(2, "minio")
def slow_store(round):
    """Slow link to S3."""
    return _slow_down(round, round.arena.store_link)
