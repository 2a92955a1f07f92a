"""Commands that an operator gives while the runs go on."""

from benchmarks.chaos import trial as why
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import can_run_commands, certain, pick, submit_again
from jobs.runtime.generations import Generation


@fault(3)
def collect_garbage(round):
    """`gc --grace-hours 0 --shards` beside the runs."""
    if not can_run_commands(round):
        return None
    round.arena.jobs.here("gc", "--grace-hours=0", "--shards")
    return certain


@fault(1, excuses=(why.CANCELLED,))
def cancel(round):
    """`cancel`, and the same command again."""
    trial = pick(round, round.unfinished())
    if not can_run_commands(round) or not Generation.latest(round.arena.store, trial.run.id):
        return None
    said = round.arena.jobs.here("cancel", trial.run.id).out
    return certain if "is cancelled" in said else None


@fault(1)
def submit_twice(round):
    """The same run submitted again meanwhile."""
    return submit_again(round)
