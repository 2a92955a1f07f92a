"""Counts the requests that commands make to a real MinIO, when its store is new and when it is old.

    python -m benchmarks.store_age --runs 10000

The old store holds synthetic finished runs, of which one in twenty has failed, and their indexes.
"""

import argparse
import io
import os
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import boto3
from botocore.client import BaseClient
from botocore.config import Config

from jobs.evidence.checks import published_runs
from jobs.registry import JOBS, Entry
from jobs.runtime.latest import rebuild_latest
from jobs.runtime.ledger_index import Ledger
from jobs.runtime.survey import survey
from services.settings import Settings
from services.store import Store, open_store
from tests.support import toy
from tests.support.memory_store import MemoryStore
from tests.support.old_store import add_finished_run
from tests.support.program import Program, clean_environment
from tests.support.servers import Minio
from worker import metrics

FAILED_ONE_IN = 20


@contextmanager
def counting() -> Iterator[list[str]]:
    """Collects the name of each request that this process makes to S3."""
    requests: list[str] = []
    call = BaseClient._make_api_call  # type: ignore[attr-defined]

    def counted(client: BaseClient, operation: str, arguments: Any) -> Any:
        requests.append(operation)
        return call(client, operation, arguments)

    with mock.patch.object(BaseClient, "_make_api_call", counted):
        yield requests


def measure(jobs: Program, store: Store, salt: str) -> dict[str, int]:
    (jobs.folder / salt).write_text(salt)
    run = toy.run_id(salt.encode(), 6, [])[:8]
    cluster: Any = SimpleNamespace(store=store, settings=Settings())
    actions: dict[str, Callable[[], object]] = {
        "submit, with its reducer": partial(jobs.here, "submit", "toy", salt),
        "status RUN": partial(jobs.here, "status", run),
        "fetch RUN": partial(jobs.here, "fetch", run, f"{salt}-fetched"),
        "verify RUN": partial(jobs.here, "verify", run),
        "status": partial(jobs.here, "status"),
        "a scrape": lambda: list(metrics._of_store(cluster)),
        "a beat tick": partial(published_runs, store, "hashes"),
    }
    counts = {}
    for name, action in actions.items():
        # A pulse is two or three requests a second, whatever the store's age.
        with counting() as requests, mock.patch("jobs.runtime.local.LocalEngine._pulse_until"):
            action()
        counts[name] = len(requests)
        print(f"{name}: {len(requests)}", file=sys.stderr, flush=True)
    return counts


def old_store_as_tar(runs: int) -> bytes:
    """Filling and indexing it in memory saves two hundred thousand requests."""
    store = MemoryStore()
    for number in range(runs):
        add_finished_run(store, number, failed=number % FAILED_ONE_IN == 0)
    store.requests = 0
    survey(store)
    ledger = Ledger(store)
    ledger.save()
    rebuild_latest(store, ledger)
    print(f"Indexing {runs:,} runs took {store.requests:,} requests, once.", flush=True)

    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for key, data in store.objects.items():
            member = tarfile.TarInfo(f"study/{key}")
            member.size = len(data)
            member.mtime = int(time.time())
            tar.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def measure_store(minio: Minio, folder: Path, runs: int) -> dict[str, int]:
    environment = clean_environment(**minio.settings())
    url = environment["JOBS_STORE"]
    with mock.patch.dict(os.environ, environment, clear=True):
        if runs:
            patient = Config(read_timeout=3600, request_checksum_calculation="when_required")
            with closing(boto3.client("s3", config=patient)) as client:
                unpack = {"snowball-auto-extract": "true"}  # MinIO's way to take many small objects
                tar = old_store_as_tar(runs)
                client.put_object(Bucket=url.split("/")[2], Key="old.tar", Body=tar, Metadata=unpack)
        with closing(open_store(Settings(store=url))) as store:
            assert len(store.names("ledger/")) == runs
            return measure(Program(folder, environment), store, f"salt-{runs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    runs = parser.parse_args().runs
    JOBS["toy"] = Entry("tests.support.toy:TOY", "Squares, slowly.")
    with tempfile.TemporaryDirectory() as scratch:
        minio = Minio(Path(scratch, "minio"))
        try:
            minio.start()
            new = measure_store(minio, Path(scratch), 0)
            old = measure_store(minio, Path(scratch), runs)
        finally:
            minio.kill()
    print(f"| Requests | Empty store | {runs:,} runs |\n|---|---|---|")
    for name, count in new.items():
        print(f"| {name} | {count:,} | {old[name]:,} |")


if __name__ == "__main__":
    main()
