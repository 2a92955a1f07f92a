"""A small, real bundle of every job.

`python -m tests.evidence.every_bundle` keeps a signed set, and a small store, as `released/VERSION.tar.xz`.
Run it once for a release, and never again: test_released.py holds every later release to that archive.
"""

import json
import pkgutil
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import polars as pl

from jobs.demo import DEMOS, area, ink_validation, mapping, state_validation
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
    small_frame = state_validation.generate(routes=20, route_rows=1000)
    with (
        mock.patch.object(Fleet, "generate", return_value=small_fleet),
        mock.patch.object(state_validation, "generate", return_value=small_frame),
        mock.patch.multiple(area, HEIGHT=100, WIDTH=150),
        mock.patch.multiple(mapping, HEIGHT=100, WIDTH=600),
        mock.patch.multiple(ink_validation, HEIGHT=160, WIDTH=512),
    ):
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
        jobs = Program(folder, clean_environment(JOBS_STORE=folder / "small-store"))
        jobs("submit", "freeze-positive-holdout")
        jobs.using(folder / "bootstrap")(
            "submit", "bootstrap", "clips.csv", "--mean=event", "--cluster=device", "--resamples=250"
        )
        jobs("verify", "--all")
        kept = {**bundles, "signing.pub": folder / "signing.pub", "store": folder / "small-store"}
        RELEASED.mkdir(exist_ok=True)
        with tarfile.open(RELEASED / f"{VERSION}.tar.xz", "x:xz") as archive:
            for name, path in sorted(kept.items()):
                archive.add(path, name, filter=_anonymous)


if __name__ == "__main__":
    keep_release()
