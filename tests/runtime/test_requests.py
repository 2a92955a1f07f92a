"""What a shard costs a bucket when the plan is replayed after each stage, as it is on a cluster."""

from contextlib import suppress

import pytest

from jobs.runtime.computing import Computer
from jobs.runtime.generations import Generation
from jobs.runtime.reducer import reduce
from jobs.runtime.runs import published_bundle, record_spec
from jobs.runtime.spec import Input, Spec
from services.blobs import Blobs, blob_key
from services.digests import digest_bytes
from services.settings import Settings
from tests.support import toy
from tests.support.memory_store import MemoryStore

pytestmark = pytest.mark.usefixtures("toy_in_process")


class Bucket(MemoryStore):
    def surely_absent(self, prefix, names):
        return set(names) - set(self.names(prefix))


class LeftPlanError(Exception):
    pass


class Replayed:
    """A run of the toy job, one turn of the reducer at a time."""

    def __init__(self, count):
        self.count = count
        self.store = Bucket()
        salt = Input(sha256=Blobs(self.store).put(b"salt"), size=4, carried=True)
        parameters = {"count": count, "seconds": 0, "cpu_seconds": 0, "per_message": 1}
        spec = Spec(job="toy", method_version=1, parameters=parameters, inputs={"salt.txt": salt})
        record_spec(self.store, spec)
        self.generation = Generation.open(self.store, spec)
        self.computer = Computer(self.store)

    def take_turn(self):
        def compute_and_leave(work):
            for index in work.missing:
                assert list(self.computer.compute(work.stage, [work.plan.shards[index]])) == [None]
            raise LeftPlanError

        with suppress(LeftPlanError):
            return reduce(self.generation, Settings(), compute_and_leave, audit=False, is_replayed=True)

    def finish(self):
        assert any(self.take_turn() for _ in range(6))
        bundle = published_bundle(self.store, self.generation.run)
        for name, expected in toy.expected_files(b"salt", self.count).items():
            assert bundle.read(name) == expected
        assert self.store.keys("tmp/") == []
        return self.store.requests


def test_a_shard_costs_four_requests(monkeypatch):
    monkeypatch.setattr("jobs.runtime.computing.QUICK_SECONDS", 1000)
    assert Replayed(60).finish() - Replayed(20).finish() == 4 * 40


def test_a_corrupt_record_of_a_stages_results_is_set_aside():
    run = Replayed(20)
    run.take_turn()
    run.take_turn()
    (key,) = run.store.keys("tmp/")
    run.store.replace(key, run.store.read(key).replace(b"seconds", b"secunds"))
    run.finish()
    assert len(run.store.keys("quarantine/")) == 1


def test_that_record_does_not_hide_a_lost_blob():
    run = Replayed(20)
    run.take_turn()
    run.take_turn()
    last = digest_bytes(toy.expected_files(b"salt", 20)["last.txt"])
    run.store.replace(blob_key(last), b"rotten")
    run.finish()
    assert len(run.store.keys("quarantine/")) == 1
