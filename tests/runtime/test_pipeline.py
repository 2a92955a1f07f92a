"""The three steps of a shard side by side, and what a worker remembers between shards."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from jobs.runtime import Stage
from jobs.runtime.computing import Computer
from jobs.runtime.job import Steps
from jobs.runtime.pipeline import QUEUE_BYTES, pipeline
from jobs.runtime.shards import Result, StagePlan, result_key
from services.blobs import Blobs, blob_key
from services.errors import InputError
from services.memory import LEAST_BYTES, Memory
from services.records import read_record
from services.store import DirectoryStore
from tests.support.toy import Blob


def same(value):
    return value


def test_fetching_and_finishing_go_on_while_an_item_is_worked_on():
    all_three = threading.Barrier(3, timeout=30)

    def meeting_at(wanted):
        def step(item):
            if item == wanted:
                all_three.wait()
            return item

        return step

    assert list(pipeline(range(3), meeting_at(2), meeting_at(1), meeting_at(0), length=2)) == [0, 1, 2]


def test_only_a_few_items_are_under_way_however_many_there_are():
    fetched = []
    answers = pipeline(range(200), lambda item: fetched.append(item) or item, same, same, length=3)
    for number, answer in enumerate(answers):
        assert answer == number and len(fetched) - number <= 2 * 3 + 1


@pytest.mark.parametrize("step", range(3))
def test_an_error_comes_after_every_earlier_item_and_leaves_no_thread(step):
    def fail_at_five(item):
        if item == 5:
            raise InputError("five")
        return item

    steps = [same, same, same]
    steps[step] = fail_at_five
    threads = set(threading.enumerate())
    answers = []
    with pytest.raises(InputError, match="five"):
        for answer in pipeline(range(40), *steps, length=4):
            answers.append(answer)
    assert answers == [0, 1, 2, 3, 4] and set(threading.enumerate()) <= threads


def doubling(worked, size=1):
    """A stage that writes each blob twice over, and notes on which thread it fetched."""

    def fetch(shard, blobs):
        return blobs.read(shard.digest), threading.current_thread()

    def work(shard, fetched, blobs):
        worked.append(fetched)
        return fetched[0] * 2

    steps = Steps(fetch, work, lambda shard, data, blobs: Blob(digest=blobs.put(data)), lambda shard: size)
    return Stage("double", 1, Blob, Blob, steps.in_turn, steps=steps)


@pytest.fixture
def store(tmp_path):
    return DirectoryStore(tmp_path)


def shards_of(store, stage):
    arguments = [Blob(digest=Blobs(store).put(b"%d" % number)) for number in range(100, 120)]
    return StagePlan.of(0, stage, arguments, scope="").shards


def test_side_by_side_gives_the_results_of_one_at_a_time_and_skips_those_that_are_stored(store):
    worked = []
    stage = doubling(worked)
    alone = replace(stage, name="alone", steps=None)
    shards = shards_of(store, stage)
    computer = Computer(store)
    assert list(computer.compute(stage, shards[7:8])) == [None]
    assert list(computer.compute(stage, shards)) == [None] * 20 and len(worked) == 20
    assert list(computer.compute(alone, shards)) == [None] * 20
    for shard in shards:
        one, other = (read_record(store, result_key(name, shard), Result) for name in ("double", "alone"))
        assert (one.value, one.blobs) == (other.value, other.blobs) and len(one.blobs) == 1


def test_a_lost_blob_is_the_fault_of_its_own_shard(store):
    stage = doubling([])
    shards = shards_of(store, stage)
    store.replace(blob_key(shards[3].arguments["digest"]), b"rotten")
    *sound, fault = Computer(store).compute(stage, shards)
    assert sound == [None] * 3 and fault.kind == "lost_blob"


@pytest.mark.parametrize(("size", "is_alone"), [(QUEUE_BYTES, False), (QUEUE_BYTES + 1, True)])
def test_very_large_shards_are_in_memory_one_at_a_time(store, size, is_alone):
    worked = []
    stage = doubling(worked, size)
    list(Computer(store).compute(stage, shards_of(store, stage)))
    assert {thread is threading.current_thread() for _, thread in worked} == {is_alone}


def test_memory_makes_an_item_once_for_all_threads_and_forgets_the_oldest():
    memory = Memory(limit_bytes=2 * LEAST_BYTES)
    made = []

    def recall(key):
        return memory.recall(key, lambda: made.append(key) or key.encode())

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(recall, "a" * 50)) == {b"a"}
    for key in "bacab":
        recall(key)
    assert made == list("abcb")


def test_memory_keeps_no_error_and_no_other_form_of_a_blob(store):
    digest = Blobs(store).put(b"text")
    blobs = Blobs(store, Memory())
    with pytest.raises(ValueError, match="literal"):
        blobs.decoded(digest, "upper", int)
    assert blobs.decoded(digest, "upper", bytes.upper) == b"TEXT"
    assert blobs.decoded(digest, "title", bytes.title) == b"Text"
