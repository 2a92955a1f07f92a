"""Answers of a real Redis that mean "not now", and answers that never arrive."""

import socket
import threading
from contextlib import closing

import pytest

from services.board import REDUCE, Board, Ticket
from services.broker import Broker
from services.errors import UnreachableError
from services.queue import Queues
from services.settings import Settings
from tests.support.link import Link
from tests.support.servers import Redis, wait_until

SHARDS = [Ticket("cpu", "square", "plan", start, start + 1) for start in range(2)]


@pytest.fixture(scope="module")
def servers(require_program, tmp_path_factory):
    require_program("redis-server")
    pair = [Redis(tmp_path_factory.mktemp("redis")).launch() for _ in range(2)]
    try:
        yield [server.wait_ready() for server in pair]
    finally:
        for server in pair:
            server.kill()


@pytest.fixture
def admin(servers):
    with servers[0].client() as client:
        yield client
        client.replicaof("NO", "ONE")
        client.config_set("maxmemory", 0, "min-replicas-to-write", 0)
        client.flushall()


@pytest.fixture
def link(servers, admin):
    link = Link(servers[0].port)
    yield link
    link.kill()


@pytest.fixture
def broker(link):
    with closing(Broker(Settings(broker=Redis.url_at(link.port)))) as broker:
        broker.depth("cpu")
        yield broker


@pytest.fixture
def demote(admin):
    with socket.socket() as primary:  # it never listens, so the replica keeps its data
        primary.bind(("127.0.0.1", 0))
        yield lambda: admin.replicaof(*primary.getsockname())


def errors(admin, name):
    return admin.info("errorstats").get(f"errorstat_{name}", {"count": 0})["count"]


def test_each_step_on_the_board_is_taken_once_although_its_answer_is_lost(link, broker, admin):
    board = Board(broker, "run", 1)

    def with_lost_answer(step, *arguments):
        trigger = link.reset_at(b"EVALSHA", delivered=True)
        answer = step(*arguments)
        assert trigger.has_struck
        return answer

    other = Board(broker, "other", 1)  # so that Redis has the scripts, and the first try is the real one
    other.finish(*other.fill(1))
    other.take_lost()
    assert with_lost_answer(board.fill, 4) == [REDUCE]
    with_lost_answer(board.finish, REDUCE, 0, SHARDS)
    assert board.fill(4) == SHARDS

    board.take_lost()
    assert with_lost_answer(board.claim, SHARDS[1], "worker")
    admin.delete(f"jobs:run:run:1:hold:{SHARDS[1]}")
    assert with_lost_answer(board.take_lost) == [(SHARDS[1], 1)]


def test_a_request_for_an_audit_stands_until_one_is_done(broker):
    board = Board(broker, "run", 1)
    board.request_audit()
    assert board.wants_audit() and board.wants_audit()
    board.end_audit()
    assert not board.wants_audit()


def test_scripts_are_loaded_again_when_redis_has_forgotten_them(broker, admin):
    board = Board(broker, "run", 1)
    assert board.fill(1) == [REDUCE]
    admin.script_flush()
    before = errors(admin, "NOSCRIPT")
    assert board.fill(1) == [] and errors(admin, "NOSCRIPT") == before + 1


def test_after_a_failover_both_libraries_leave_the_replica_for_the_new_primary(servers, link, broker, demote):
    with closing(Queues(broker)) as queues, servers[1].client() as primary:
        queues.send("toy", "run", 1, REDUCE)
        demote()
        link.server_port = servers[1].port  # open connections stay with the replica
        assert Board(broker, "run", 1).fill(1) == [REDUCE]
        queues.send("toy", "run", 1, REDUCE)
        assert primary.llen(REDUCE.queue) == 1


def test_a_redis_that_is_out_of_memory_is_waited_for(broker, admin):
    before = errors(admin, "OOM")

    def make_room():
        wait_until(lambda: errors(admin, "OOM") > before, "a refusal")
        admin.config_set("maxmemory", 0)

    admin.config_set("maxmemory", 1)
    operator = threading.Thread(target=make_room)
    operator.start()
    assert Board(broker, "run", 1).fill(1) == [REDUCE]
    operator.join()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("maxmemory", "out of memory"), ("min-replicas-to-write", "its replicas"), (None, "read-only replica")],
)
def test_a_refusal_that_lasts_is_named(servers, admin, demote, monkeypatch, setting, advice):
    monkeypatch.setattr(Settings, "patience_seconds", 0)
    monkeypatch.setattr("services.retries.FIRST_CONTACT_SECONDS", 0)
    if setting:
        admin.config_set(setting, 1)
    else:
        demote()
    with closing(Broker(Settings(broker=servers[0].url))) as broker:
        board = Board(broker, "run", 1)
        for script_or_transaction in (board.take_lost, board.request_audit):
            with pytest.raises(UnreachableError, match=advice):
                script_or_transaction()


def test_a_redis_that_is_loading_its_data_is_waited_for(require_program, tmp_path):
    slowly = ("--key-load-delay", 5000, "--loading-process-events-interval-bytes", 1024)
    server = Redis(tmp_path, *slowly, "--rdbcompression", "no")
    try:
        with closing(Broker(Settings(broker=server.start().url))) as broker:
            broker.call(lambda client: client.mset({str(key): "x" * 1024 for key in range(200)}))
            broker.call(lambda client: client.save())
            server.kill()
            server.launch()
            wait_until(lambda: "Loading RDB" in server.log(), "the loading to begin")
            assert broker.call(lambda client: client.dbsize()) == 200
            assert broker.call(lambda client: errors(client, "LOADING")) > 0
    finally:
        server.kill()


def test_a_silent_connection_is_left_for_a_new_one(link, monkeypatch):
    monkeypatch.setattr(Settings, "answer_seconds", 0.5)
    monkeypatch.setattr(Settings, "patience_seconds", 0.1)
    with closing(Broker(Settings(broker=Redis.url_at(link.port)))) as broker:
        broker.depth("cpu")
        has_lost_data = link.go_silent()
        assert broker.depth("cpu") == 0 and has_lost_data()


@pytest.mark.parametrize("command", [b"PING", b"SADD", b"LPUSH"])
def test_a_message_is_sent_although_its_connection_is_reset(link, broker, command):
    """SADD declares the queue. After a reset there, kombu's own retry publishes on a closed channel."""
    trigger = link.reset_at(command)
    with closing(Queues(broker)) as queues:
        queues.send("toy", "run", 1, REDUCE)
    assert trigger.has_struck and broker.depth(REDUCE.queue) == 1
