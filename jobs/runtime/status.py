"""Where a run stands. What is done is read from the store; only what is running comes from elsewhere."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from jobs.runtime.ledger import EarlierLook
from jobs.runtime.pulse import running_locally
from jobs.runtime.runs import Ending, Generation, commit_key
from jobs.runtime.shards import StagePlan, results_prefix
from services.errors import MismatchError
from services.records import read_or_set_aside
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


def stage_plans(generation: Generation) -> list[StagePlan]:
    """The latest plan at each position. A repair can make a stage be planned anew."""
    entries = sorted(generation.store.entries(generation.key("stages/")), key=lambda entry: entry.modified)
    plans = (read_or_set_aside(generation.store, entry.key, StagePlan) for entry in entries)
    return [plan for _, plan in sorted({plan.position: plan for plan in plans if plan}.items())]


def _stages(generation: Generation, status: RunStatus, lapsed: int) -> list[StageStatus]:
    tried = {key for key, _ in generation.attempts()}
    stages = []
    for plan in stage_plans(generation):
        stored = {key.rpartition("/")[2] for key in generation.store.keys(results_prefix(plan.stage))}
        left = (
            []
            if status.state == "published"
            else [each.key for each in plan.shards if each.key not in stored]
        )
        running = min(status.running, len(left))
        is_stuck = status.state in ("stalled", "interrupted")
        stages.append(
            StageStatus(
                stage=plan.stage,
                queue=plan.queue,
                shards=len(plan.shards),
                done=len(plan.shards) - len(left),
                running=running,
                stalled=len(left) - running if is_stuck else min(lapsed, len(left)),
                failed=sum(key in tried for key in left),
            )
        )
    return stages


def _apply_ending(status: RunStatus, ending: Ending) -> None:
    status.state, status.bundle, status.message = ending.state, ending.bundle, ending.message


def _apply_activity(status: RunStatus, generation: Generation, cluster: "Cluster | None") -> int:
    """Fill in an unfinished run, and return the number of its leases that have lapsed."""
    if (running := running_locally(generation)) is not None:
        status.state, status.running = "running", running
    elif not generation.store.exists(generation.active_key):
        status.state, status.message = (
            "interrupted",
            "No process is working on it. Submit it again to resume.",
        )
    elif cluster is None:
        status.state, status.message = "unknown", "It was given to workers. Set JOBS_BROKER to see them."
    else:
        from jobs.runtime.cluster.dispatch import Dispatcher
        from jobs.runtime.cluster.waiting import why_stalled

        board = Dispatcher(cluster, generation).board
        glance = board.glance()
        if glance.ending:
            _apply_ending(status, Ending.model_validate_json(glance.ending))
            return 0
        status.running, lapsed = board.running_and_lapsed()
        status.message = why_stalled(cluster.broker, glance)
        status.state = "stalled" if status.message and not status.running else "running"
        return lapsed
    return 0


def run_status(store: Store, run: str, cluster: "Cluster | None", *, with_stages: bool = False) -> RunStatus:
    generation = Generation.latest(store, run)
    if generation is None:
        return RunStatus(run=run, state="interrupted", message="Its upload did not finish. Submit it again.")
    status = RunStatus(
        run=run,
        job=generation.job,
        state="unknown",
        generation=generation.number,
        submitted=generation.started(),
    )
    lapsed = 0
    try:
        if ending := generation.ending():
            _apply_ending(status, ending)
            if ending.bundle and not store.exists(commit_key(run)):
                raise MismatchError(f"{commit_key(run)}: has vanished, although the run was published.")
        else:
            lapsed = _apply_activity(status, generation, cluster)
    except MismatchError as error:
        status.state, status.message = "damaged", str(error)
    if with_stages:
        status.stages = _stages(generation, status, lapsed)
    return status
