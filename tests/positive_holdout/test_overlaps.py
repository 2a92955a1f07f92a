"""Leaks into a reference's large image, whose centre is far away and whose hash is another."""

import pytest

from jobs.positive_holdout.freeze.offering import open_snapshot
from jobs.positive_holdout.separation.identity import identity_of
from jobs.positive_holdout.separation.leakage import check_separation
from services.errors import GateError
from tests.support.studies import noise, write_raster


def test_a_crop_inside_a_larger_reference_image_is_a_leak(jobs, tmp_path):
    write_raster(tmp_path / "in/scene.tif", noise((3, 64, 64)), pixel=500)
    write_raster(tmp_path / "later/year.tif", noise((3, 64, 16), 1), pixel=500)
    jobs.here("import", "images", "in", "--tile", "16", "--group-tiles", "1", "--out", "tiles")
    for name in ("in", "later"):
        jobs.here("import", "images", name, "--split", "train", "--out", f"whole-{name}")
    tiles, same_file, same_ground = (
        open_snapshot(tmp_path / name) for name in ("tiles", "whole-in", "whole-later")
    )
    corner, beside = (identity_of(tiles.records[f"scene-r000-c00{column}"], tiles) for column in (0, 1))

    for reference, buffer_metres in ((same_file, 0), (same_ground, 5000)):
        with pytest.raises(GateError, match="its image overlaps the held-out scene-r000-c000"):
            check_separation([corner], reference, buffer_metres)
    assert check_separation([beside], same_ground, 5000).nearest_metres[0] > 14_000
    assert check_separation([corner], same_ground, 0).nearest_metres[0] > 11_000

    manifest = tmp_path / "tiles/manifest.jsonl"
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[1:]))
    (tmp_path / "tiles/provenance/samples.jsonl").unlink()
    assert check_separation([corner], open_snapshot(tmp_path / "tiles"), 5000).records == 15
