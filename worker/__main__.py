"""usage: python -m worker ROLE [CELERY ARGUMENTS]

cpu, gpu, reduce   Serve that queue.
beat               Schedule re-verification, and serve the metrics. Run one.
flower             Serve the read-only dashboard.
bucket             Wait for the S3 server, and create the store's bucket if it is not there.
health             Exit 0 if a worker on this host takes work.
"""

import os
import socket
import sys

from services.broker import QUEUES, Broker
from services.errors import InputError, JobsError
from services.logging import redact
from services.settings import load_settings

ROLES = (*QUEUES, "beat", "flower", "bucket", "health")


def _check_health() -> None:
    host = socket.gethostname()
    if not any(worker.host == host for worker in Broker(load_settings()).workers()):
        raise JobsError(f"No worker on {host} has taken work, or been ready to, within the last lease.")


def _create_bucket() -> None:
    from services.store.s3 import S3Store

    settings = load_settings()
    if not settings.store.startswith("s3://"):
        raise InputError("JOBS_STORE is a directory, which needs no bucket.")
    S3Store(settings.store, settings.patience_seconds).create_bucket()


def _drop_other_celery_settings() -> None:
    """Celery's and Flower's command lines read CELERY_ variables, which belong to some other application."""
    for name in list(os.environ):
        if name.startswith("CELERY_"):
            del os.environ[name]


def main() -> None:
    role, arguments = (sys.argv[1:] or [""])[0], sys.argv[2:]
    if role not in ROLES:
        print(__doc__)
        sys.exit(0 if role in ("-h", "--help") else 2)
    try:
        if role == "health":
            _check_health()
        elif role == "bucket":
            _create_bucket()
        else:
            _drop_other_celery_settings()
            from worker import roles  # importing the application reads the settings

            roles.start(role, arguments)
    except JobsError as error:
        print(f"error: {redact(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
