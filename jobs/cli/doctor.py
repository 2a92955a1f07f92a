"""`doctor`: check the store, the broker, the workers and the GPUs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import astuple, dataclass
from typing import Annotated, Literal

import typer

from jobs.cli.options import JsonFlag
from jobs.cli.terminal import show_json, show_table
from jobs.inference.gpus import gpu_names
from jobs.inference.spec import DeviceChoice
from jobs.runtime.runs import commit_entries
from services import VERSION
from services.broker import QUEUES, Broker
from services.errors import JobsError, UnreachableError
from services.extras import require_extra
from services.logging import redact
from services.settings import Settings, load_settings
from services.store import Store, open_store

State = Literal["ok", "warning", "failed", "unreachable"]

ENOUGH_FREE_BYTES = 1 << 30
TRIAL_SIDE = 320


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    detail: str


def _failure(check: str, error: JobsError) -> Finding:
    detail = redact(str(error))
    if isinstance(error, UnreachableError):
        return Finding(check, "unreachable", detail)
    return Finding(check, "failed", detail)


def _check_store(store: Store) -> Iterator[Finding]:
    check = "store"
    try:
        published = len(commit_entries(store))
        yield Finding(check, "ok", f"{store.url}, with {published:,} published runs")
        check = "conditional writes"
        store.require_conditional_writes()
        yield Finding(check, "ok", "a second write of one key is refused")
    except JobsError as error:
        yield _failure(check, error)
        return

    folder = store.local_path("tmp")
    if folder and os.access(folder, os.R_OK):
        free = shutil.disk_usage(folder).free
        state: State = "ok" if free > ENOUGH_FREE_BYTES else "warning"
        yield Finding("free space", state, f"{free / 1e9:,.1f} GB")

    corrupt = store.count_set_aside()
    if corrupt:
        yield Finding("quarantine", "warning", f"{corrupt:,} corrupt objects were set aside; check the disk")


def _check_workers(broker: Broker, store: Store) -> Iterator[Finding]:
    for queue in QUEUES:
        yield _check_queue(broker, queue)

    gpus: list[str] = []
    for worker in broker.workers():
        gpus += worker.gpus
        if worker.release != VERSION:
            yield Finding(worker.name, "warning", f"runs release {worker.release}, and this is {VERSION}")
        if worker.store != store.url:
            yield Finding(worker.name, "warning", f"uses the store {worker.store}, and this uses {store.url}")
    if broker.slots("gpu"):
        yield _gpus(gpus)


def _check_queue(broker: Broker, queue: str) -> Finding:
    check = f"{queue} queue"
    processes = broker.slots(queue)
    if not processes:
        return Finding(check, "failed", f"no worker. Start one: python -m worker {queue}")
    return Finding(check, "ok", f"{processes} processes; {broker.depth(queue)} messages waiting")


def _gpus(names: list[str]) -> Finding:
    return Finding("GPU", "ok", ", ".join(names) or "no CUDA device, so --device cuda is refused")


def _check_engine(settings: Settings, store: Store) -> Iterator[Finding]:
    if not settings.broker:
        yield Finding("broker", "ok", "none is set, so jobs run in a local pool")
        try:
            require_extra("inference", "Looking for a GPU")
            yield _gpus(gpu_names())
        except JobsError as error:
            yield Finding("GPU", "warning", str(error))
        return
    try:
        with closing(Broker(settings)) as broker:
            broker.call(lambda client: client.ping())
            yield Finding("broker", "ok", redact(broker.url))
            yield from _check_workers(broker, store)
    except JobsError as error:
        yield _failure("broker", error)


def _check_device(device: DeviceChoice) -> Iterator[Finding]:
    require_extra("inference", "Trying a device")
    from jobs.demo.positive_holdout import paint_scenes
    from jobs.inference.trial import try_device

    scenes = paint_scenes(seed=1, count=4, side=TRIAL_SIDE)
    trial = try_device(device, [scene.image for scene in scenes])

    comparison = f"logits differ by up to {trial.logit_difference:.1e} from the eager network's on the CPU"
    if trial.agrees:
        yield Finding("agreement", "ok", f"{trial.device}: {comparison}")
    else:
        yield Finding("agreement", "failed", f"{trial.device}: {comparison}. Evaluate with --device cpu.")
    if trial.form == "tuned":
        yield Finding("form", "ok", "tuned")
    else:
        yield Finding("form", "warning", "eager: the tuned form did not pass its check, so runs are slower")
    speed = f"{trial.crops_a_second:,.1f} crops a second in one process"
    network = f"a ResNet-18 U-Net, {TRIAL_SIDE}×{TRIAL_SIDE}, batches of 2"
    yield Finding("speed", "ok", f"{speed} ({network}), {trial.busy_share:.0%} of the time in the network")
    yield Finding("feeding", "ok", f"{trial.fed_a_second:,.0f} crops a second, if the network took no time")


def command(
    as_json: JsonFlag = False,
    device: Annotated[
        DeviceChoice | None,
        typer.Option(
            help="Also run a built-in network on this machine's device, and compare it with the CPU."
        ),
    ] = None,
) -> None:
    """Check the store, its conditional writes, the broker, the workers on each queue, and the GPUs."""
    settings = load_settings()
    store = open_store(settings)
    findings = [*_check_store(store), *_check_engine(settings, store)]
    if device:
        findings += _check_device(device)
    if as_json:
        show_json(findings)
    else:
        rows = [astuple(finding) for finding in findings]
        show_table(["check", "state", "detail"], rows)

    states = {finding.state for finding in findings}
    if "unreachable" in states:
        raise typer.Exit(UnreachableError.exit_code)
    if "failed" in states:
        raise typer.Exit(JobsError.exit_code)
