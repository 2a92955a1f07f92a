"""Starting each role with the right settings."""

import json
import os
import socket
import subprocess
import sys

from jobs.runtime.pool import ONE_THREAD, cores
from services.errors import InputError
from worker import timer
from worker.app import app, cluster


def _find_gpus() -> list[str]:
    """Ask in another process: torch's half a gigabyte has no business in the worker's main one."""
    asked = subprocess.run([sys.executable, "-m", "jobs.inference.gpus"], capture_output=True, text=True)
    if asked.returncode:
        raise InputError(asked.stderr.strip())
    return [str(name) for name in json.loads(asked.stdout)]


def start_worker(queue: str, arguments: list[str]) -> None:
    cluster()  # bad settings are reported now, and not by the first task
    gpus = _find_gpus() if queue == "gpu" else []
    # One process a GPU, or else one a core. With two reducers, a long publication holds up no other run.
    processes = 2 if queue == "reduce" else len(gpus) or cores()
    os.environ.update(ONE_THREAD)
    timer.install(gpus)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={queue}",
            f"--concurrency={processes}",
            f"--hostname={queue}-{os.getpid()}@{socket.gethostname()}",
            "--loglevel=INFO",
            "--without-gossip",
            "--without-mingle",
            *arguments,
        ]
    )
