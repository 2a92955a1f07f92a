"""The board in Redis on which one generation of a run tracks its messages.

A ticket is one message's worth of work. It waits in a list until the run's window has room, and is then
in flight until it is finished. A ticket in flight has a hold: an expiring marker while it is queued, and
a renewed lease while it runs. One with no hold was lost, and is sent again.

An empty board always gets the reducer's ticket, and the reducer fills the board from the store. So a new
run, a finished stage and a wiped Redis are all the same case.
"""

import uuid
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

from services.broker import Broker

ENDED_SECONDS = 24 * 3600
_WORK_KEYS = ("waiting", "flight", "started", "audit", "notice")


@dataclass(frozen=True)
class Ticket:
    queue: str
    stage: str
    plan: str = ""
    start: int = 0
    stop: int = 0

    def __str__(self) -> str:
        return " ".join(map(str, astuple(self)))

    @classmethod
    def parse(cls, text: str) -> Self:
        queue, stage, plan, start, stop = text.split(" ")
        return cls(queue, stage, plan, int(start), int(stop))


REDUCE = Ticket("reduce", "reduce")

# Each step is one script, so that no process can die, or be overtaken, half way through it.
_PRELUDE = """
local board, lease = KEYS[1], ARGV[1]
local waiting, flight, started = board..'waiting', board..'flight', board..'started'
local function hold(ticket) return board..'hold:'..ticket end
local function is_free(ticket, owner)
    local holder = redis.call('GET', hold(ticket))
    return not holder or holder == 'sent' or holder == owner
end
"""
# A request is repeated when its answer is lost. For a step that must not be taken twice, Redis keeps the
# answer under a name that the repeat also carries.
_ONCE = """
local kept = redis.call('GET', KEYS[2])
if kept then return cjson.decode(kept) end
local function step() {body} end
local answer = step() or {{}}
redis.call('SET', KEYS[2], cjson.encode(answer), 'PX', 4 * lease)  -- a request is repeated for three leases
return answer
"""
_FILL = """
local sent = {}
if redis.call('EXISTS', board..'ended') == 1 then return sent end
if redis.call('EXISTS', waiting, flight) == 0 then redis.call('RPUSH', waiting, ARGV[3]) end
while redis.call('SCARD', flight) < tonumber(ARGV[2]) do
    local ticket = redis.call('LPOP', waiting)
    if not ticket then break end
    redis.call('SADD', flight, ticket)
    if redis.call('SET', hold(ticket), 'sent', 'NX', 'PX', lease) then table.insert(sent, ticket) end
end
return sent
"""
_CLAIM = """
if redis.call('SISMEMBER', flight, ARGV[2]) == 0 or not is_free(ARGV[2], ARGV[3]) then return 0 end
redis.call('SET', hold(ARGV[2]), ARGV[3], 'PX', lease)
redis.call('HSET', started, ARGV[2], ARGV[4])
return 1
"""
_RENEW = """
if not is_free(ARGV[2], ARGV[3]) then return 0 end
redis.call('SET', hold(ARGV[2]), ARGV[3], 'PX', lease)
if redis.call('SISMEMBER', flight, ARGV[2]) == 1 then redis.call('HSET', started, ARGV[2], ARGV[4]) end
return 1 - redis.call('EXISTS', board..'ended')
"""
_FINISH = """
redis.call('DEL', hold(ARGV[2]))
redis.call('HDEL', started, ARGV[2])
if redis.call('SREM', flight, ARGV[2]) == 0 then return end
redis.call('DEL', board..'notice')
redis.call('HINCRBY', board..'progress', 'done', ARGV[3])
for index = #ARGV, 4, -1 do redis.call('LPUSH', waiting, ARGV[index]) end
"""
_HAND_BACK = """
redis.call('SET', hold(ARGV[2]), 'sent', 'PX', math.ceil(lease / 4))
redis.call('HDEL', started, ARGV[2])
redis.call('SET', board..'notice', ARGV[3], 'PX', 5 * lease)  -- outlasts the next try's three leases
"""
_TAKE_LOST = """
local lost = {}
-- If nobody has looked for a while, Redis itself may have been away, and no lease could be renewed.
if not redis.call('SET', board..'watched', 1, 'GET', 'PX', math.ceil(lease * 3 / 4)) then
    for _, ticket in ipairs(redis.call('HKEYS', started)) do
        redis.call('SET', hold(ticket), 'sent', 'NX', 'PX', lease)
    end
end
for _, ticket in ipairs(redis.call('SMEMBERS', flight)) do
    if redis.call('SET', hold(ticket), 'sent', 'NX', 'PX', math.ceil(lease / 2)) then
        table.insert(lost, {ticket, redis.call('HGET', started, ticket) or ''})
        redis.call('HDEL', started, ticket)
    end
end
return lost
"""
_COUNT = """
local running, lapsed = 0, 0
for _, ticket in ipairs(redis.call('HKEYS', started)) do
    if redis.call('EXISTS', hold(ticket)) == 1 then running = running + 1 else lapsed = lapsed + 1 end
end
return {running, lapsed}
"""


@dataclass(frozen=True)
class Glance:
    stage: str
    queue: str  # the one that the run is waiting on
    done: int
    total: int
    cached: int
    notice: str
    ending: str | None


class Board:
    def __init__(self, broker: Broker, run: str, generation: int) -> None:
        self._broker = broker
        self._prefix = f"jobs:run:{run}:{generation}:"

    def _script(self, body: str, *arguments: object) -> Any:
        lease = int(self._broker.settings.lease_seconds * 1000)
        keys = [self._prefix, f"{self._prefix}answer:{uuid.uuid4().hex}"]
        values = [lease, *map(str, arguments)]

        def request(client: Any) -> Any:
            script = client.register_script(_PRELUDE + body)  # it loads itself when Redis says NOSCRIPT
            return script(keys, values)

        return self._broker.call(request)

    def _script_once(self, body: str, *arguments: object) -> Any:
        return self._script(_ONCE.format(body=body), *arguments)

    def fill(self, window: int) -> list[Ticket]:
        """Move waiting tickets into flight, and return those for which a message must be sent."""
        return [Ticket.parse(text) for text in self._script_once(_FILL, window, REDUCE)]

    def claim(self, ticket: Ticket, owner: str) -> bool:
        """Take the lease. A duplicate message finds it taken, or its ticket finished."""
        return bool(self._script(_CLAIM, ticket, owner, ticket.start))

    def renew(self, ticket: Ticket, owner: str, position: int) -> bool:
        """Extend the lease, and note the shard at hand. False if the work is no longer the owner's to do."""
        return bool(self._script(_RENEW, ticket, owner, position))

    def finish(self, ticket: Ticket, done: int = 0, then: Sequence[Ticket] = ()) -> None:
        self._script_once(_FINISH, ticket, done, *then)

    def hand_back(self, ticket: Ticket, reason: str) -> None:
        """Let the reconciler send the ticket again shortly, with no attempt counted."""
        self._script(_HAND_BACK, ticket, reason)

    def take_lost(self) -> list[tuple[Ticket, int | None]]:
        """Each ticket with no hold, and the shard that it had reached if it ever started."""
        lost = []
        for text, started_at in self._script_once(_TAKE_LOST):
            position = int(started_at) if started_at else None
            lost.append((Ticket.parse(text), position))
        return lost

    def position_of(self, ticket: Ticket) -> int | None:
        """The shard at hand in a running ticket. None if the board does not know that it is running."""
        position = self._broker.call(lambda client: client.hget(self._prefix + "started", str(ticket)))
        return None if position is None else int(position)

    def running_and_lapsed(self) -> tuple[int, int]:
        running, lapsed = self._script(_COUNT)
        return running, lapsed

    def begin_stage(self, stage: str, total: int, cached: int) -> None:
        progress = {"stage": stage, "total": total, "cached": cached, "done": cached}
        self._broker.call(lambda client: client.hset(self._prefix + "progress", mapping=progress))

    def request_audit(self) -> None:
        """Drop the waiting tickets, so that the reducer runs next and looks for lost blobs."""
        audit, waiting = self._prefix + "audit", self._prefix + "waiting"
        self._broker.call(lambda client: client.pipeline().set(audit, 1).delete(waiting).execute())

    def wants_audit(self) -> bool:
        return bool(self._broker.call(lambda client: client.exists(self._prefix + "audit")))

    def end_audit(self) -> None:
        self._broker.call(lambda client: client.delete(self._prefix + "audit"))

    def clear(self) -> None:
        names = [self._prefix + name for name in (*_WORK_KEYS, "progress", "ended")]
        self._broker.call(lambda client: client.delete(*names))

    def close(self, ending: str) -> None:
        """Stop the run's messages, and keep its ending where a client sees it even if the store is full."""
        names = [self._prefix + name for name in _WORK_KEYS]

        def request(client: Any) -> None:
            together = client.pipeline()
            together.set(self._prefix + "ended", ending, nx=True, ex=ENDED_SECONDS)
            together.expire(self._prefix + "progress", ENDED_SECONDS)
            together.delete(*names)
            together.execute()

        self._broker.call(request)

    def glance(self) -> Glance:
        def request(client: Any) -> Any:
            together = client.pipeline()
            together.hgetall(self._prefix + "progress")
            together.get(self._prefix + "notice")
            together.get(self._prefix + "ended")
            together.srandmember(self._prefix + "flight")
            return together.execute()

        progress, notice, ending, ticket = self._broker.call(request)
        total = int(progress.get("total", 0))
        return Glance(
            stage=progress.get("stage", ""),
            queue=Ticket.parse(ticket).queue if ticket else REDUCE.queue,
            done=min(total, int(progress.get("done", 0))),
            total=total,
            cached=int(progress.get("cached", 0)),
            notice=notice or "",
            ending=ending,
        )
