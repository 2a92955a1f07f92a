"""The program that each process of the local pool runs.

Its arguments are the descriptor of its pipe, and its parent's process id.
The parent first sends the settings and the run's id, and then one batch of shards at a time. The child
answers for each shard: None if its result is stored, or else a `Fault`.
"""

import gc
import logging
import os
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection

from jobs.runtime.computing import Computer
from services.log_context import log_context
from services.logging import configure_logging
from services.scratch import close_all_scratch
from services.startup import own_this_process
from services.store import open_store
from services.system import IS_WINDOWS, inherited_pipe


def main() -> None:
    own_this_process()
    serve(inherited_pipe(int(sys.argv[1])), parent_pid=int(sys.argv[2]))


def serve(pipe: Connection, parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    configure_logging(logging.WARNING, as_json=False)
    if not IS_WINDOWS:  # there an orphan keeps its parent's id
        threading.Thread(target=_exit_with_parent, args=[parent_pid], daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent has gone
        settings, run = pipe.recv()
        computer = Computer(open_store(settings))
        with log_context(run=run):
            while True:
                _compute_next_batch(pipe, computer)


def _exit_with_parent(parent_pid: int) -> None:
    """If the parent is killed, nobody is left to stop a shard that hangs."""
    while os.getppid() == parent_pid:
        time.sleep(1)
    close_all_scratch()
    os._exit(1)


def _compute_next_batch(pipe: Connection, computer: Computer) -> None:
    stage, shards = pipe.recv()
    with closing(computer.compute(stage, shards)) as answers:
        for answer in answers:
            pipe.send(answer)
    gc.collect(0)  # Python counts objects, and a few in a cycle can hold large arrays


if __name__ == "__main__":
    main()
