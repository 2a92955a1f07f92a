"""Starting each role with the right settings."""

import json
import logging
import mmap
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from celery.apps.worker import Worker

from services.bundles.signature import load_signer
from services.errors import InputError, JobsError
from services.logging import configure_logging
from services.scratch import open_scratch, scratch_folder, writing_scratch
from services.startup import ONE_THREAD
from services.system import cores
from worker import timer
from worker.app import GPUS_VARIABLE, app, cluster, settings
from worker.metrics import serve_metrics


class _Worker(Worker):  # type: ignore[misc]
    def start(self) -> None:
        """`worker_main` drops the exit code, and a supervisor may start only a failed worker again."""
        super().start()
        sys.exit(self.exitcode)

    def install_platform_tweaks(self, worker: object) -> None:
        """Treat SIGHUP as SIGTERM. Celery would start anew, or on a terminal die in the middle of a shard."""
        is_ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN  # as under `nohup`
        super().install_platform_tweaks(worker)
        handler = signal.SIG_IGN if is_ignored else signal.getsignal(signal.SIGTERM)
        signal.signal(signal.SIGHUP, handler)


def _find_gpus() -> list[str]:
    """Ask in another process: torch's half a gigabyte has no business in the worker's main one."""
    asked = subprocess.run([sys.executable, "-m", "jobs.inference.gpus"], capture_output=True, text=True)
    if asked.returncode:
        raise JobsError(f"The GPUs cannot be listed: {asked.stderr.strip().rpartition(os.linesep)[2]}")
    return [str(name) for name in json.loads(asked.stdout)]


def _keep_pool_files_in(folder: Path) -> None:
    """Celery's pool would make a temporary folder of its own, which nobody removes after a kill."""
    multiprocessing.current_process()._config["tempdir"] = str(folder)  # type: ignore[attr-defined]
    trial = folder / "room"
    with writing_scratch():  # the pool would report a full disk as a crash
        trial.write_bytes(bytes(mmap.PAGESIZE))
    trial.unlink()


def _start_worker(queue: str, arguments: list[str]) -> None:
    if queue == "reduce" and settings.signing_key:
        load_signer(settings.signing_key)
    gpus = _find_gpus() if queue == "gpu" else []
    if gpus:
        every_gpu = ",".join(str(number) for number in range(len(gpus)))
        os.environ[GPUS_VARIABLE] = os.environ.get("CUDA_VISIBLE_DEVICES") or every_gpu
    # One process a GPU, or else one a core. With two reducers, a long publication holds up no other run.
    processes = 2 if queue == "reduce" else len(gpus) or cores()
    os.environ.update(ONE_THREAD)
    scratch = open_scratch("worker")  # it lasts as long as the process
    _keep_pool_files_in(scratch.path)
    timer.install(gpus)
    app.Worker = app.subclass_with_self(_Worker, name="Worker")
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={queue}",
            f"--concurrency={processes}",
            f"--hostname={queue}-{os.getpid()}@{socket.gethostname()}",
            "--loglevel=WARNING",
            "--without-gossip",
            "--without-mingle",
            *arguments,
        ]
    )


def _start_beat(arguments: list[str]) -> None:
    serve_metrics(settings)
    # What is due is read from the store, so beat's own file need not outlive it.
    with scratch_folder("beat") as scratch:
        app.start(["--quiet", "beat", f"--schedule={scratch}/schedule", "--loglevel=WARNING", *arguments])


def _start_flower(arguments: list[str]) -> None:
    if settings.flower_auth is None:
        raise InputError("Flower needs a password. Set JOBS_FLOWER_AUTH=NAME:PASSWORD.")
    os.environ["FLOWER_BASIC_AUTH"] = settings.flower_auth  # not an argument, which `ps` would show
    columns = "--tasks-columns=name,kwargs,state,received,runtime,worker"
    app.start(["flower", f"--address={settings.listen_address}", "--read-only", columns, *arguments])


def start(role: str, arguments: list[str]) -> None:
    configure_logging(logging.INFO, as_json=True)
    if role == "flower":
        _start_flower(arguments)
        return
    cluster()  # bad settings are reported now, and not by the first task
    if role == "beat":
        _start_beat(arguments)
    else:
        _start_worker(role, arguments)
