"""A small, real bundle of every job.

`python -m tests.evidence.every_bundle` keeps a signed set as `released/VERSION.tar.xz`. Run it once for each
release, and never again for that one: test_released.py holds every later release to those bundles.
"""

import json
import pkgutil
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import polars as pl

from jobs.demo import DEMOS
from jobs.demo.fleet import SYSTEMS, Fleet
from services import VERSION
from tests.support.program import Program, clean_environment
from tests.support.studies import Study

RELEASED = Path(__file__).with_name("released")


def publish_every_job(folder, **settings):
    """Each job's bundle, in the store below `folder`. The positive holdout's study is `folder` itself."""
    jobs = Program(folder, clean_environment(JOBS_STORE=folder / "store", **settings))
    fleet = Fleet.generate({"val": 6, "test": 12})
    small_fleet = Fleet(fleet.scores.with_columns(pl.col(*SYSTEMS).round(2)), fleet.hazards)
    with mock.patch.object(Fleet, "generate", return_value=small_fleet):
        for demo in sorted(DEMOS.keys() - {"positive-holdout"}):
            (folder / demo).mkdir()
            for arguments in pkgutil.resolve_name(DEMOS[demo])(folder / demo):
                jobs.using(folder / demo)("submit", *arguments, "--workers=1")
    Study(folder, trained=True)
    jobs("submit", "positive-holdout", "--out", "both", "--workers=1")
    jobs("submit", "freeze-positive-holdout", "--out", "frozen", "--workers=1")
    jobs("submit", "evaluate-positive-holdout", "frozen", "--out", "evaluated", "--workers=1")
    oldest_first = sorted(folder.glob("store/bundles/*/run.json"), key=lambda path: path.stat().st_mtime)
    return {json.loads(path.read_text())["spec"]["job"]: path.parent for path in oldest_first}


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def keep_release():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        Program(folder, clean_environment())("keygen")
        bundles = publish_every_job(folder, JOBS_SIGNING_KEY=folder / "signing.key")
        RELEASED.mkdir(exist_ok=True)
        with tarfile.open(RELEASED / f"{VERSION}.tar.xz", "x:xz") as archive:
            for name, path in sorted({**bundles, "signing.pub": folder / "signing.pub"}.items()):
                archive.add(path, name, filter=_anonymous)


if __name__ == "__main__":
    keep_release()
