"""What becomes of a store's runs when a release raises a job's method version."""

import json
import re

from tests.support.program import Program
from tests.support.rig import Rig
from tests.support.servers import wait_until


def history_and_page(bundle):
    history = json.loads((bundle / "run.json").read_bytes())["history"]
    return history["earlier_looks"], (bundle / "report.html").read_text()


def test_the_same_command_under_a_later_version_is_a_new_run_and_no_look_under_other_conditions(laptop):
    upgraded = laptop.jobs.using(TEST_METHOD_VERSION=2)
    run = laptop.new_run(count=2)
    run.submit_here("--out=old")

    error = run.submit("--out=old", jobs=upgraded, code=2).err
    assert "an earlier release made, with method version 1 of toy" in error and "choose a new folder" in error
    done = run.submit("--workers=1", "--out=new", jobs=upgraded)
    (look,), page = history_and_page(laptop.folder / "new")
    assert (look["id"], look["differences"]) == (run.id, {"method version": "1"})
    assert "the same inputs and options" in page and "under other conditions" not in page
    new_id = re.search(r"Run (\w{12})", done.err)[1]
    assert f"{run.id[:12]} (the same inputs and options" in upgraded("status", new_id).out

    # An upgrade must not hide a setting that changed with it, even one that the job names no condition for.
    run.submit("--workers=1", "--per-message=2", "--out=varied", jobs=upgraded)
    looks, page = history_and_page(laptop.folder / "varied")
    assert looks[0]["differences"] == {"method version": "1", "per message": "1"}
    assert "<strong>2 earlier looks</strong>" in page and "the same inputs and options" not in page


def test_an_interrupted_run_of_an_earlier_version_says_that_it_cannot_be_resumed(laptop):
    run = laptop.new_run(count=2)
    laptop.traps.order("kill-before@commits+*")
    run.submit("--workers=1", code=None)
    for key in laptop.store.keys(f"runs/{run.id}/g0001/pulses/"):
        laptop.store.delete(key)  # as if its lease had passed
    assert "Submit it again to resume" in laptop.jobs("status", run.id).out
    error = laptop.jobs.using(TEST_METHOD_VERSION=2)("status", run.id, "--wait", code=1).err
    assert "began under method version 1 of toy" in error and "Submit the same command" in error


def test_a_run_that_no_worker_can_finish_fails_once_the_last_old_worker_is_gone(require_program, tmp_path):
    require_program("redis-server")
    with Rig(tmp_path, s3=False) as rig:
        old = rig.launch("reduce", "--concurrency=1")
        run = rig.new_run(count=2)
        client = run.start()
        wait_until(lambda: rig.store.keys(f"runs/{run.id}/g0001/stages/"), "the old reducer's plan")
        new = rig.launch("cpu", "--queues=cpu,reduce", "--concurrency=1", TEST_METHOD_VERSION=2)
        wait_until(lambda: new.events("handed_back"), "the new worker to leave a shard to the old ones")
        assert client.poll() is None

        old.kill()
        assert "began under method version 1 of toy" in Program.finish(client, code=1).err
        assert run.status()["state"] == "failed" and rig.store.keys("active/") == []
        # An old client that tries again gets the same answer, this time from the reducer.
        assert "began under method version 1 of toy" in run.submit(code=1).err
        assert "Total: 1" in run.submit(jobs=rig.jobs.using(TEST_METHOD_VERSION=2)).out
