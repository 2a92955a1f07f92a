import json

import numpy as np
import pytest

from tests.support.exports import HEIGHT, WIDTH
from tests.support.studies import import_review, marked, noise, write_raster


@pytest.fixture
def review(jobs, tmp_path):
    """Import an export against one image, `a`, which is cut into six tiles, and put them together again."""
    write_raster(tmp_path / "in/a.tif", noise((3, HEIGHT, WIDTH)))
    jobs.here("import", "images", "in", "--tile", "16", "--out", "holdout")

    def run(export, *flags, code=0, kind="positive"):
        (tmp_path / "review-a.json").unlink(missing_ok=True)
        if not isinstance(export, str):
            (tmp_path / "export.json").write_text(json.dumps(export))
        done = import_review(jobs, export if isinstance(export, str) else "export.json", *flags, code=code)
        run.out, run.err = done.out, done.err
        if code:
            assert not (tmp_path / "review-a.json").exists()
            return done.err
        run.record = json.loads((tmp_path / "review-a.json").read_text())["imported_from"]
        tiles = list(marked(tmp_path, kind).values())
        return np.block([tiles[:3], tiles[3:]])

    return run


@pytest.fixture
def counts(jobs, tmp_path):
    """Import an export against two images, `a1` and `b1`, 40 km apart. Gives each one's target pixels."""
    write_raster(tmp_path / "in/east/b1.tif", noise((3, HEIGHT, WIDTH)), east=460_000)
    write_raster(tmp_path / "in/west/a1.tif", noise((3, HEIGHT, WIDTH), 1))
    jobs.here("import", "images", "in", "--out", "holdout")

    def run(export, *flags, code=0):
        (tmp_path / "review-a.json").unlink(missing_ok=True)
        if not isinstance(export, str):
            (tmp_path / "export.json").write_text(json.dumps(export))
        done = import_review(jobs, export if isinstance(export, str) else "export.json", *flags, code=code)
        run.out, run.err = done.out, done.err
        if code:
            return done.err
        found = marked(tmp_path)
        return found["a1"].sum(), found["b1"].sum()

    return run
