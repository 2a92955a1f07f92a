import json
import signal

import psutil
import pytest

from tests.support.program import Program
from tests.support.servers import PASSWORD, free_port, wait_until


def test_a_small_run_does_not_wait_for_a_huge_one_which_can_then_be_cancelled_and_resumed(rig):
    huge = rig.new_run("--seconds=0.02", count=60)
    rig.notes.order("hold-50")
    client = huge.start()
    wait_until(lambda: rig.notes.starts(3), "the huge run")
    small = rig.new_run(count=2)
    small.submit()
    assert small.is_right() and huge.status()["state"] == "running"
    rig.jobs.here("cancel", huge.id)
    assert "was cancelled" in Program.finish(client, code=1).err
    rig.jobs.here("status", huge.id, "--wait", code=1)
    rig.notes.lift("hold-50")
    huge.submit()
    assert huge.is_right() and len(rig.notes.starts(3)) == 1
    assert "has ended already: published" in rig.jobs.here("cancel", huge.id).out


def test_gc_beside_a_running_job_takes_nothing_that_it_needs(rig):
    run = rig.new_run("--seconds=0.05", count=20)
    client = run.start()
    while client.poll() is None:
        rig.jobs.here("gc", "--grace-hours=0", "--shards")
    Program.finish(client)
    assert run.is_right()


def test_a_run_is_computed_anew_in_an_emptied_store_although_redis_remembers_it(rig):
    run = rig.new_run(count=2)
    run.submit()
    # The reducer records the run's ending just after the commit that the submitter waits for.
    wait_until(lambda: not any(run.id in key for key in rig.store.keys("active/")), "the run to be closed")
    for prefix in ("runs/", "commits/", "bundles/", "results/"):
        rig.store.each(rig.store.delete, rig.store.keys(prefix))
    run.submit()
    assert run.is_right()


def test_logs_are_json_with_the_run_and_the_shard_and_no_secret(rig):
    run = rig.new_run()
    run.submit()
    computed = [event for worker in rig.workers for event in worker.events("shard_computed")]
    assert len({event["shard"] for event in computed if event["run"] == run.id}) == 7
    for worker in rig.workers:
        assert PASSWORD not in worker.log()
        assert all(json.loads(line)["level"] for line in worker.log().splitlines())


def test_sighup_ends_a_worker_even_while_it_waits_for_redis_at_its_start(rig):
    link = rig.link_to(rig.redis)
    link.delay = 0.5
    worker = rig.launch("cpu", "--concurrency=1", JOBS_BROKER=rig.redis.url_at(link.port))
    wait_until(lambda: psutil.Process(worker.process.pid).children(), "its pool")
    worker.process.send_signal(signal.SIGHUP)
    link.delay = 0
    assert worker.process.wait(timeout=90) == 0


def test_sigterm_lets_a_worker_finish_its_shard(rig):
    run = rig.new_run()
    worker = rig.worker_of(run.hold_at(0))
    worker.process.send_signal(signal.SIGTERM)
    rig.launch("cpu", "--concurrency=2").wait_ready()
    assert worker.process.poll() is None
    rig.notes.lift("hold-0")
    assert worker.process.wait(timeout=60) == 0
    assert "Traceback" not in worker.log().partition("Warm shutdown")[2]
    run.wait()
    assert run.is_right() and len(rig.notes.starts(0)) == 1


def test_a_missing_or_unsuitable_worker_is_named_until_a_right_one_comes(rig):
    rig.staff(reduce=1)
    run = rig.new_run()
    client = run.start()
    wait_until(lambda: rig.store.keys(f"runs/{run.id}/g0001/stages/"), "the plan")
    wait_until(lambda: "No worker serves the cpu queue" in run.status()["message"], "the diagnosis")
    assert (run.status()["state"], run.status()["stages"][0]["stalled"]) == ("stalled", 6)
    findings = {each["check"]: each["state"] for each in rig.jobs.here("doctor", "--json", code=1).json()}
    assert (
        findings | {"broker": "ok", "conditional writes": "ok", "reduce queue": "ok", "cpu queue": "failed"}
        == findings
    )

    other = rig.launch("cpu", "--concurrency=1", TEST_METHOD_VERSION=2)
    wait_until(lambda: len(other.events("handed_back")) > 18, "more hand-backs than the cap allows attempts")
    assert "needs method version 1 of square" in run.status()["message"] and not rig.notes.starts()
    rig.launch("cpu", "--concurrency=2")
    assert "No worker serves the cpu queue" in Program.finish(client).err
    assert run.is_right() and "No attempt failed" in rig.jobs.here("logs", run.id).out


def test_a_full_store_fails_the_run_by_name_although_it_cannot_record_that(lone_rig):
    rig = lone_rig
    run = rig.new_run()
    rig.notes.order("hold-1")
    client = run.start()
    wait_until(lambda: rig.notes.starts(1), "the shard")
    rig.traps.order("full@*")
    rig.notes.lift("hold-1")
    assert "No space left on device" in Program.finish(client, code=1).err
    assert run.status()["state"] == "failed" and run.bundle() is None
    rig.traps.lift("full@*")
    run.submit()
    assert run.is_right()


@pytest.mark.parametrize("variable", ["JOBS_BROKER", "AWS_ENDPOINT_URL"])
def test_a_server_that_is_not_there_exits_5_and_shows_no_password(rig, variable):
    scheme = f"redis://:{PASSWORD}@" if variable == "JOBS_BROKER" else "http://"
    jobs = rig.jobs.using(**{variable: f"{scheme}127.0.0.1:{free_port()}"})
    error = rig.new_run().submit(jobs=jobs, code=5).err
    assert "cannot be reached" in error and PASSWORD not in error


def test_a_run_that_lost_its_commit_is_not_handed_to_the_workers_again(rig):
    run = rig.new_run(count=1)
    run.submit()
    rig.store.delete(f"commits/{run.id}")
    assert "never published twice" in run.submit("--detach", code=3).err
