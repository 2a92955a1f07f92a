"""Works out where a run stands, for the `status` command.

What is done is read from the store. What is running comes from a local pool's pulse, or from Redis.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel

from jobs.runtime.generations import Generation
from jobs.runtime.ledger import EarlierLook
from jobs.runtime.pulse import running_locally
from jobs.runtime.runs import Ending, commit_key
from jobs.runtime.stage_counts import count_stages
from jobs.runtime.upgrades import why_outdated
from services.errors import MismatchError
from services.store import Store

if TYPE_CHECKING:
    from jobs.runtime.cluster.dispatch import Cluster

State = Literal["running", "stalled", "interrupted", "published", "failed", "cancelled", "damaged", "unknown"]


class StageStatus(BaseModel, frozen=True):
    stage: str
    queue: str
    shards: int
    done: int
    running: int
    stalled: int
    failed: int  # shards with a failed attempt and no result


class RunStatus(BaseModel):
    """What `status --json` prints for one run."""

    run: str
    job: str = ""
    state: State
    generation: int = 0
    submitted: datetime | None = None
    bundle: str | None = None
    message: str = ""
    running: int = 0
    verification: Literal["passed", "failed", "not-checked"] | None = None
    verified: datetime | None = None
    other_looks: list[EarlierLook] | None = None
    stages: list[StageStatus] | None = None


def run_status(store: Store, run: str, cluster: "Cluster | None", *, with_stages: bool = False) -> RunStatus:
    generation = Generation.latest(store, run)
    if generation is None:
        return RunStatus(run=run, state="interrupted", message="Its upload did not finish. Submit it again.")

    try:
        standing = _standing(generation, cluster)
    except MismatchError as error:
        standing = _Standing("damaged", str(error))
    status = RunStatus(
        run=run,
        job=generation.job,
        state=standing.state,
        generation=generation.number,
        submitted=generation.started(),
        bundle=standing.bundle,
        message=standing.message,
        running=standing.running,
    )
    if with_stages:
        status.stages = _stages(generation, standing)
    return status


@dataclass(frozen=True)
class _Standing:
    state: State
    message: str = ""
    bundle: str | None = None
    running: int = 0  # shards
    lapsed: int = 0  # leases whose workers have fallen silent

    @classmethod
    def ended(cls, ending: Ending) -> Self:
        return cls(ending.state, ending.message, ending.bundle)


def _standing(generation: Generation, cluster: "Cluster | None") -> _Standing:
    if ending := generation.ending():
        commit = commit_key(generation.run)
        if ending.bundle and not generation.store.exists(commit):
            message = f"{commit}: has vanished, although the run was published."
            return _Standing("damaged", message, ending.bundle)
        return _Standing.ended(ending)

    running = running_locally(generation)
    if running is not None:
        return _Standing("running", running=running)
    if not generation.is_with_workers():
        outdated = why_outdated(generation.store, generation.run)
        advice = outdated or "No process is working on it. Submit it again to resume."
        return _Standing("interrupted", advice)
    if cluster is None:
        return _Standing("unknown", "It was given to workers. Set JOBS_BROKER to see them.")
    return _standing_on_cluster(generation, cluster)


def _standing_on_cluster(generation: Generation, cluster: "Cluster") -> _Standing:
    # These import Celery, which a store without a broker does not need.
    from jobs.runtime.cluster.dispatch import Dispatcher
    from jobs.runtime.cluster.waiting import why_stalled

    board = Dispatcher(cluster, generation).board
    glance = board.glance()
    if glance.ending:  # the store was too full to record it
        return _Standing.ended(Ending.model_validate_json(glance.ending))

    running, lapsed = board.running_and_lapsed()
    hindrance = why_stalled(cluster.broker, glance)
    state: State = "running"
    if hindrance and not running:
        state = "stalled"
    return _Standing(state, hindrance, running=running, lapsed=lapsed)


def _stages(generation: Generation, standing: _Standing) -> list[StageStatus]:
    tried = {shard_key for shard_key, _ in generation.attempts()}
    stages = []
    for count in count_stages(generation, is_published=standing.state == "published"):
        left = len(count.missing)
        running = min(standing.running, left)
        if standing.state in ("stalled", "interrupted"):
            stalled = left - running
        else:
            stalled = min(standing.lapsed, left)
        stage = StageStatus(
            stage=count.plan.stage,
            queue=count.plan.queue,
            shards=len(count.plan.shards),
            done=count.done,
            running=running,
            stalled=stalled,
            failed=sum(key in tried for key in count.missing),
        )
        stages.append(stage)
    return stages
