"""Faults at exact moments inside real processes. A file in the traps folder arms each.

kill-before@PATTERN, kill-after@PATTERN   SIGKILL around a write to a matching key; springs once
wait-before@PATTERN                       pause before such a write, for as long as the file is there
wait-delete@PATTERN                       pause before deleting a matching key, likewise
full@PATTERN                              such a write finds the disk full
full-scratch@PATTERN                      so does a write in a temporary folder with a matching name
wait-scratch@PATTERN                      pause before a write in such a folder
count-requests                            each request to S3 adds a byte to this file
send-twice                                every message is sent two times
deaf                                      workers that started with TEST_DEAF_SECONDS take no message

In a pattern, `+` stands for `/`. A trap that has struck leaves a file with `sprung-` before its name.
"""

import errno
import os
import signal
import sys
import time
from fnmatch import fnmatch
from pathlib import Path

from services.store import DirectoryStore


def install(folder):
    folder = Path(folder)

    def armed(kind, key):
        traps = folder.glob(f"{kind}@*")
        return [trap for trap in traps if fnmatch(key, trap.name.partition("@")[2].replace("+", "/"))]

    def spring(kind, key):
        for trap in armed(kind, key):
            try:
                trap.rename(folder / f"sprung-{trap.name}")
            except FileNotFoundError:
                continue
            os.kill(os.getpid(), signal.SIGKILL)

    def wait(kind, key):
        if armed(kind, key):
            (folder / f"waiting-{os.getpid()}").touch()
        while armed(kind, key):
            time.sleep(0.02)

    def find_disk_full(kind, key):
        for trap in armed(kind, key):
            (folder / f"sprung-{trap.name}").touch()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def watch_scratch(event, arguments):
        if event != "open" or not arguments[2] & os.O_CREAT:
            return
        for part in str(arguments[0]).split("/"):
            if "-scratch." in part:
                wait("wait-scratch", part)
                find_disk_full("full-scratch", part)

    sys.addaudithook(watch_scratch)

    def trapped(create):
        def create_with_traps(self, key, content, **options):
            wait("wait-before", key)
            spring("kill-before", key)
            created = create(self, key, content, **options)
            spring("kill-after", key)
            return created

        return create_with_traps

    DirectoryStore.create = trapped(DirectoryStore.create)
    delete = DirectoryStore.delete

    def delete_with_traps(self, key):
        if armed("wait-delete", key):
            (folder / f"waiting-{os.getpid()}").touch()
        while armed("wait-delete", key):
            time.sleep(0.02)
        delete(self, key)

    DirectoryStore.delete = delete_with_traps

    link = os.link

    def link_unless_full(source, target, **options):
        for depth in range(2, 6):
            find_disk_full("full", "/".join(Path(target).parts[-depth:]))
        link(source, target, **options)

    os.link = link_unless_full

    # boto3 and Celery are slow to import, so only a process that needs them pays.
    if os.environ.get("JOBS_STORE", "").startswith("s3://"):
        _install_for_s3(folder, trapped)
    if os.environ.get("JOBS_BROKER"):
        _install_for_celery(folder)


def _install_for_s3(folder, trapped):
    from botocore.client import BaseClient

    from services.store.s3 import S3Store

    S3Store.create = trapped(S3Store.create)
    call = BaseClient._make_api_call

    def counted_call(*arguments):
        if (folder / "count-requests").exists():
            with (folder / "count-requests").open("ab") as tally:
                tally.write(b".")
        return call(*arguments)

    BaseClient._make_api_call = counted_call


def _install_for_celery(folder):
    from services.queue import Queues

    send = Queues.send

    def send_maybe_twice(*arguments):
        send(*arguments)
        if (folder / "send-twice").exists():
            send(*arguments)
            (folder / "sprung-send-twice").touch()

    Queues.send = send_maybe_twice

    if "TEST_DEAF_SECONDS" in os.environ:
        _install_deafness(folder)


def _install_deafness(folder):
    from kombu.transport.virtual import QoS

    from worker import presence

    can_consume = QoS.can_consume

    def can_consume_unless_deaf(self):
        if not (folder / "deaf").exists():
            return can_consume(self)
        # Only now, or a worker that starts slowly on a busy machine would give up too.
        presence.GIVE_UP_LEASES = 0
        presence.GIVE_UP_LEAST_SECONDS = float(os.environ["TEST_DEAF_SECONDS"])
        return False

    QoS.can_consume = can_consume_unless_deaf
