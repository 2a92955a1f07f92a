"""Faults at exact moments inside real processes. A file in the traps folder arms each.

kill-before@PATTERN, kill-after@PATTERN   SIGKILL around a write to a matching key; springs once
wait-before@PATTERN                       pause before such a write, for as long as the file is there
wait-delete@PATTERN                       pause before deleting a matching key, likewise
full@PATTERN                              such a write finds the disk full
count-requests                            each request to S3 adds a byte to this file
send-twice                                every message is sent two times
deaf                                      workers that started with TEST_DEAF_SECONDS take no message

In a pattern, `+` stands for `/`.
"""

import errno
import os
import signal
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

    def trapped(create):
        def create_with_traps(self, key, content, **options):
            if armed("wait-before", key):
                (folder / f"waiting-{os.getpid()}").touch()
            while armed("wait-before", key):
                time.sleep(0.02)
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
        if any(armed("full", "/".join(Path(target).parts[-depth:])) for depth in range(2, 6)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        link(source, target, **options)

    os.link = link_unless_full

    if os.environ.get("JOBS_BROKER"):  # a local pool need not pay for importing boto3 and Celery
        _install_for_servers(folder, trapped)


def _install_for_servers(folder, trapped):
    from botocore.client import BaseClient

    from services.queue import Queues
    from services.store.s3 import S3Store

    S3Store.create = trapped(S3Store.create)
    call = BaseClient._make_api_call

    def counted_call(*arguments):
        if (folder / "count-requests").exists():
            with (folder / "count-requests").open("ab") as tally:
                tally.write(b".")
        return call(*arguments)

    BaseClient._make_api_call = counted_call
    send = Queues.send

    def send_maybe_twice(*arguments):
        for _ in range(2 if (folder / "send-twice").exists() else 1):
            send(*arguments)

    Queues.send = send_maybe_twice

    if "TEST_DEAF_SECONDS" in os.environ:
        _install_deafness(folder)


def _install_deafness(folder):
    from kombu.transport.virtual import QoS

    from worker import presence

    presence.GIVE_UP_LEASES = 0
    presence.GIVE_UP_LEAST_SECONDS = float(os.environ["TEST_DEAF_SECONDS"])
    can_consume = QoS.can_consume
    QoS.can_consume = lambda self: can_consume(self) and not (folder / "deaf").exists()
