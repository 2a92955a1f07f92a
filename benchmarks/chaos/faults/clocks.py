"""Processes with a wrong clock."""

from benchmarks.chaos import trial as why
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import a_worker, can_run_commands, certain, submit_again

HOUR = 3600


def _skew(round):
    """An hour ahead or behind. With S3 it is ten minutes, since S3 refuses a request that is 15 out."""
    seconds = 600 if round.arena.minio else HOUR
    return {"TEST_CLOCK_SKEW": str(round.choices.choice([seconds, -seconds]))}


@fault(1.5, "redis", (why.ATTEMPTS_SPENT,))
def skew_worker(round):
    """A worker replaced by one with a wrong clock."""
    worker = a_worker(round)
    if worker is None:
        return None
    worker.kill()
    worker.environment = worker.environment | _skew(round)
    earlier = len(worker.log())
    worker.launch()
    return lambda: any(event in worker.log()[earlier:] for event in ("shard_computed", "run_ended"))


@fault(1.5)
def skew_submitter(round):
    """A submitter with a wrong clock."""
    return submit_again(round, **_skew(round))


@fault(1.5)
def skew_gc(round):
    """`gc --grace-hours 0` with a wrong clock."""
    if not can_run_commands(round):
        return None
    jobs = round.arena.jobs.using(**_skew(round))
    jobs.finish(jobs.start("gc", "--grace-hours=0", start_new_session=True))
    return certain
