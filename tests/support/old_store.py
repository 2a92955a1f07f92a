"""Fills a store with synthetic finished runs, as if it had been in use for long. No job is run."""

import uuid
from datetime import UTC, datetime, timedelta

from jobs.evidence.verdict import Verdict
from jobs.runtime.generations import Start
from jobs.runtime.ledger import Look, look_key
from jobs.runtime.runs import Commit, Ending, commit_key, spec_key
from jobs.runtime.shards import StagePlan
from jobs.runtime.spec import Spec
from services.digests import digest_bytes
from services.records import create_record


def add_finished_run(store, number, *, failed=False, checks=1, stages=2):
    """The records that release 0.1.0 leaves, but for the bundle and the results. Returns the run's id."""
    spec = Spec(job="toy", method_version=1, parameters={"number": number}, inputs={})
    run = spec.id
    time = datetime.now(UTC)
    bundle = digest_bytes(run.encode())
    images = [digest_bytes(f"{number} {image}".encode()) for image in range(20)]
    look = Look(kind="run", id=run, job="toy", time=time, items={"images": images}, conditions={})

    records = {spec_key(run): spec, look_key("run", run): look, f"runs/{run}/g0001/start": Start(job="toy")}
    for position in range(stages):
        plan = StagePlan(position=position, stage="square", version=1, queue="cpu", shards=[])
        records[f"runs/{run}/g0001/stages/{plan.name}"] = plan
    if failed:
        records[f"runs/{run}/g0001/end"] = Ending(state="failed", exit_code=1, message="It failed.")
    else:
        records[commit_key(run)] = Commit(bundle=bundle)
        records[f"runs/{run}/g0001/end"] = Ending(state="published", bundle=bundle)
    for key, record in records.items():
        create_record(store, key, record, durable=False)
    for day in range(0 if failed else checks):
        add_first_release_check(store, run, "passed", time - timedelta(days=2 * day))
    return run


def add_first_release_check(store, run, outcome, time, depth="hashes"):
    """A check as release 0.1.0 records it, on a host whose clock says `time`."""
    key = f"checks/{run}/{time:%Y%m%dT%H%M%S%fZ}.{depth}.{outcome}.{uuid.uuid4().hex[:8]}"
    problems = [] if outcome == "passed" else ["sum.json: changed."]
    verdict = Verdict(depth=depth, run=run, outcome=outcome, problems=problems, time=time)
    create_record(store, key, verdict, durable=False)
    return key
