"""The chaos benchmark must be able to fail: each kind of flaw is made on purpose, and must be found."""

import random

from benchmarks.chaos.arena import Arena, Layout
from benchmarks.chaos.trial import CANCELLED, Trial
from jobs.runtime.runs import Ending
from services.records import create_record
from tests.support.servers import wait_until


def test_the_judge_tells_each_flaw_apart(tmp_path):
    with Arena(tmp_path, Layout("local", share=1, s3=False)) as arena:
        arena.open()
        trial = Trial(arena, random.Random(0), count=1)
        wait_until(lambda: trial.tend() or trial.is_over, "the run")
        run = trial.run

        def flaws(excuses=()):
            trial.flaws.clear()
            trial.judge(set(excuses))
            return trial.flaws

        assert flaws() == set()

        trial.reasons.add(CANCELLED)
        assert flaws() == {"failed"} and flaws([CANCELLED]) == set()
        trial.reasons.clear()

        run.count += 1
        assert flaws() == {"wrong"}
        run.count -= 1

        arena.store.delete(run.bundle().prefix + "sum.json")
        assert flaws() == {"partial"}

        create_record(arena.store, f"runs/{run.id}/receipt", Ending(state="published", bundle="0" * 64))
        assert flaws() == {"partial", "double"}
