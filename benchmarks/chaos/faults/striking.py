"""The steps that several faults share: choosing what to hit, hitting it, and proving that."""

from contextlib import suppress

import psutil

from benchmarks.chaos.arena import LEASE, is_alive, is_suspended

STORE_REQUESTS = [
    rb"^PUT \S+/blobs/",
    rb"^PUT \S+/results/",
    rb"^PUT \S+/runs/",
    rb"^PUT \S+/bundles/",
    rb"^PUT \S+/commits/",
    rb"^GET \S+/blobs/",
    rb"^GET \S+/results/",
    rb"^GET \S+/commits/",
    rb"^GET \S+list-type",
    rb"^HEAD ",
    rb"^DELETE ",
]


def certain():
    return True


def pick(round, candidates):
    return round.choices.choice(candidates) if candidates else None


def send_signal(pids, number):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).send_signal(number)


def _is_running(pid):
    return is_alive(pid) and not is_suspended(pid)


def a_pool_process(round):
    """One that has started a shard lately."""
    recent = [pid for _, pid, _ in round.arena.notes.starts()[-4:]]
    ours = {child.pid for child in psutil.Process().children(recursive=True)}  # an id may have been reused
    return pick(round, [pid for pid in recent if pid in ours and _is_running(pid)])


def a_worker(round):
    arena = round.arena
    untouched = [worker for worker in arena.workers if worker.process.pid not in arena.told_to_end]
    return pick(round, [worker for worker in untouched if _is_running(worker.process.pid)])


def a_submitter(round):
    submitters = []
    for trial in round.unfinished():
        submitters += [each for each in trial.submitters if _is_running(each.process.pid)]
    return pick(round, submitters)


def submit_again(round, **settings):
    trial = pick(round, round.unfinished())
    trial.submit(**settings)
    log = trial.submitters[-1].log
    return lambda: "(toy)" in log.read_text()  # and not "published already"


def set_trap(round, name):
    traps = round.arena.traps
    sprung = traps.folder / f"sprung-{name}"
    if sprung.exists() or (traps.folder / name).exists():
        return None
    traps.order(name)
    return sprung.exists


def for_a_while(round, name, mend, leases=2):
    def end():
        round.lasting.remove(name)
        mend()

    round.lasting.add(name)
    round.arena.mend_after(round.choices.uniform(0.5, leases) * LEASE, end)


def struck(trigger):
    return lambda: trigger.has_struck


def can_run_commands(round):
    return not round.lasting & {"redis", "minio"}
