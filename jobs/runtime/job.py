"""What a job is made of: stages of pure shards, a plan that strings them together, and a report."""

import pkgutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from jobs.notes import Note
from jobs.registry import JOBS
from jobs.reports.answer import Answer
from jobs.runtime.inputs import Inputs, StoredInputs
from jobs.runtime.spec import Spec
from services.blobs import Blobs
from services.digests import digest_bytes
from services.errors import JobsError

A = TypeVar("A", bound=BaseModel)  # a shard's arguments
R = TypeVar("R", bound=BaseModel)  # a shard's result
P = TypeVar("P", bound=BaseModel)  # a run's parameters

Queue = Literal["cpu", "gpu", "reduce"]
DEVICE = "device"  # its name in `Stage.machine`

# Two threads that import different jobs at once can deadlock on the packages that the jobs share.
_IMPORT_LOCK = threading.RLock()


class UnsuitableWorkerError(JobsError):
    """This process must not compute the shard, though another might. No attempt is counted."""


@dataclass(frozen=True)
class Steps(Generic[A, R]):
    """A shard in three steps, of which only the middle one needs the device.

    A worker runs the other two in threads, for the shards before and after. Only the last may write blobs.
    """

    fetch: Callable[[A, Blobs], Any]
    work: Callable[[A, Any, Blobs], Any]  # it is given what `fetch` returned
    finish: Callable[[A, Any, Blobs], R]  # and this, what `work` returned
    size: Callable[[A], int]  # about how many bytes pass from one step to the next

    def in_turn(self, arguments: A, blobs: Blobs) -> R:
        fetched = self.fetch(arguments, blobs)
        worked = self.work(arguments, fetched, blobs)
        return self.finish(arguments, worked, blobs)


@dataclass(frozen=True)
class Stage(Generic[A, R]):
    """One kind of shard. `compute` is a pure function of its arguments and the blobs that they name."""

    name: str
    version: int  # raise it whenever the same arguments could give another result
    arguments: type[A]
    result: type[R]
    compute: Callable[[A, Blobs], R]
    queue: Queue = "cpu"
    label: Callable[[A], str] | None = None  # what messages call a shard, in place of its number
    checks_input: bool = False  # it can find bad input, so a dry run computes it too
    has_long_shards: bool = False  # it has several only if each is worth a process of its own
    once_per_run: bool = False  # it asks about the machine, so no other run may reuse the answer
    # The device and the libraries' versions in its result, by name, where later shards' keys hold them.
    machine: Callable[[R], dict[str, str]] | None = None
    recorded: bool = False  # it needs a model: the bundle records its results for `verify --recompute`
    runs_user_code: bool = False  # a cluster's worker and a verifier compute it only if they are told to
    rerun: Callable[[A, R, Blobs], "Rerun"] | None = None  # repeats a recorded shard, for `verify --rerun`
    steps: Steps[A, R] | None = None  # the same as `compute`, in a form that keeps a device busy


@dataclass(frozen=True)
class Rerun:
    """How a repeated inference compares with the recorded one."""

    pixels: int
    differing: int
    at_threshold: int  # of those, how many other hardware can explain
    faults: list[str]


class Summary(BaseModel, frozen=True):
    """What the terminal shows when a run ends: some lines, then a table if there are columns."""

    lines: list[str]
    columns: list[str] = []
    rows: list[list[str]] = []


@dataclass(frozen=True)
class Report:
    """What a plan hands to the reducer. It depends on nothing but the run's spec and its shards."""

    main: str  # the file that `--json` prints
    summary: Summary
    answer: Answer  # the first screen of the page
    template: str  # such as `jobs.bootstrap:bootstrap.html`; it extends base.html
    context: Mapping[str, object]
    files: Mapping[str, bytes]
    blob_files: Mapping[str, str] = field(default_factory=dict)  # files copied from blobs, by digest
    unmet_gates: Sequence[Note] = ()  # with any, the report is published and the exit code is 4

    @property
    def unmet_gate_codes(self) -> list[Any]:
        return [gate.as_code() for gate in self.unmet_gates]


class Run(ABC):
    """A plan's view of its run: the inputs, the blobs, and a way to have a stage computed."""

    reruns_models = False  # true for `verify --rerun`, which has the models at hand

    def __init__(self, spec: Spec, blobs: Blobs) -> None:
        self.spec = spec
        self.blobs = blobs
        self.inputs: Inputs = StoredInputs(spec.inputs, blobs)

    @abstractmethod
    def map(
        self, stage: Stage[A, R], arguments: Sequence[A], *, per_message: int = 1, one_process: bool = False
    ) -> list[R]:
        """One shard for each of `arguments`; their results, in order.

        On Celery this call leaves the plan by an exception, and the plan is replayed from its start when
        the stage is done. So a plan must be deterministic and light, with its heavy work in shards.

        Set `per_message` to about a second's worth of shards. `one_process` keeps the local pool from
        sharing a GPU among its processes. Neither changes a result.
        """

    def map_in_order(
        self,
        stage: Stage[A, R],
        arguments: Sequence[A],
        order: Sequence[int],
        *,
        per_message: int = 1,
        one_process: bool = False,
    ) -> list[R]:
        """The same as `map`. `order` lists the arguments' positions as they are best computed.

        Shards that read the same blobs should be neighbours there, since a process then decodes them once.
        """
        return self.map(stage, arguments, per_message=per_message, one_process=one_process)

    def remember(self, name: str, value: str) -> str:
        """Pass through a fact about this machine that the report states, such as a library's version.

        The bundle records it, and a verifier on another machine gets the recorded value back.
        """
        return value

    def cite(self, name: str, content: bytes) -> str:
        """The SHA-256 by which one result file refers to another, which the bundle holds as `name`.

        A verifier gets the hash of the published file, which it compares with `content` by itself. So an
        earlier release's file, with other words in it, does not make every file that cites it differ.
        """
        return digest_bytes(content)

    def one(self, stage: Stage[A, R], arguments: A) -> R:
        """The result of a stage that has a single shard."""
        return self.map(stage, [arguments])[0]


@dataclass(frozen=True)
class Job(Generic[P]):
    """One of the things that `holdout-jobs submit` can run.

    `submit` runs on the user's machine. It takes a `Submission` and the job's own options, and returns the
    run's parameters. Its docstring is the job's help. `plan` takes those parameters, has stages computed
    through the `Run`, and returns the report.
    """

    name: str
    version: int  # raise it whenever the same spec could give another report
    parameters: type[P]
    submit: Callable[..., P]
    plan: Callable[[P, Run], Report]
    stages: Sequence[Stage[Any, Any]]

    def report(self, run: Run) -> Report:
        parameters = self.parameters.model_validate(run.spec.parameters)
        return self.plan(parameters, run)


def find_job(name: str) -> Job[Any] | None:
    """Import the job of this name. None if this release has no such job."""
    if name not in JOBS:
        return None
    with _IMPORT_LOCK:
        job: Job[Any] = pkgutil.resolve_name(JOBS[name].target)
    return job
