"""A study on the British National Grid, on machines with and without a synthetic datum grid."""

import json
import subprocess
import sys

import numpy as np
import pyproj
import pytest
import rasterio
from PIL import Image

from jobs.formats.without_grids import WithoutGrids
from tests.support.program import ROOT, Program, clean_environment
from tests.support.studies import import_review, noise, write_raster

GRID = "uk_os_OSTN15_NTv2_OSGBtoETRS.tif"
EAST, NORTH = 530_000, 180_000

# PROJ looks for grids once, so the machine that has one is a process of its own.
WITH_THE_GRID = f"""
import json
import pyproj
from tests.support.program import Program, clean_environment

jobs = Program(FOLDER, clean_environment())
jobs("verify", "report", "--recompute")
jobs("import", "images", "in", "--out", "imported-with-grid")

# As another program would have recorded it.
to_degrees = pyproj.Transformer.from_crs("EPSG:27700", "EPSG:4326", always_xy=True)
centre = to_degrees.transform({EAST} + 1.6, {NORTH} - 1.6)
line = {{"id": "roof", "approximate_center": centre, "center_crs": "EPSG:4326"}}
jobs("import", "images", "in", "--out", "recorded-with-grid")
(jobs.folder / "recorded-with-grid/provenance/samples.jsonl").write_text(json.dumps(line))
print(jobs(*REGISTER, "recorded-with-grid", "--out", "with-grid").out)
"""
REGISTER = (
    "register",
    "--exclude=training",
    "--complete-labels",
    "--single-reviewer",
    "--model=candidate=masks",
)


def write_grid(folder):
    """Shifts in seconds of arc, north and east. They are a few metres from those of no grid, and vary."""
    folder.mkdir()
    shifts = np.float32([1.9, -5.7])[:, None, None] + np.linspace(0, 0.1, 4, dtype="float32")
    bands = np.broadcast_to(shifts, (2, 4, 4))
    place = {"crs": "EPSG:4277", "transform": rasterio.Affine(1, 0, -2, 0, -1, 53.5)}
    with rasterio.open(folder / GRID, "w", count=2, width=4, height=4, dtype="float32", **place) as grid:
        grid.write(bands)
        grid.update_tags(TYPE="HORIZONTAL_OFFSET")
        grid.descriptions = "latitude_offset", "longitude_offset"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("london")
    jobs = Program(folder, clean_environment())
    write_raster(folder / "in/roof.tif", noise((3, 32, 32)), EAST, NORTH, "EPSG:27700")
    write_raster(folder / "far/barn.tif", noise((3, 32, 32), 1), EAST + 20_000, NORTH, "EPSG:27700")
    to_degrees = pyproj.Transformer.from_crs("EPSG:27700", "EPSG:4326", always_xy=True)
    ring = [to_degrees.transform(EAST + x, NORTH - y) for x, y in ((1, 1), (2, 1), (2, 2), (1, 2), (1, 1))]
    feature = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (folder / "labels.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    (folder / "masks").mkdir()
    Image.fromarray(np.eye(32, dtype=np.uint8)).save(folder / "masks/roof.png")

    jobs("import", "images", "in", "--out", "holdout")
    jobs("import", "images", "far", "--split", "train", "--out", "training")
    import_review(jobs, "labels.geojson")
    jobs(*REGISTER, "holdout")
    return folder, jobs("submit", "positive-holdout", "--out", "report").out


def test_the_report_names_the_missing_grid_once_and_before_any_figure(study):
    folder, summary = study
    for name in ("positive-evaluation-report.json", "frozen/provenance/positive-holdout-freeze.json"):
        codes = json.loads((folder / "report" / name).read_text())["limitation_codes"]
        grids = [each["values"]["grids"] for each in codes if each["code"] == "datum-grid-missing"]
        assert grids == [[GRID]]
    page = (folder / "report/report.html").read_text()
    assert summary.count(GRID) == 1 and page.index(GRID) < page.index('<div class="cards">')


def test_a_machine_that_has_the_grid_recomputes_it_and_records_the_same_centres(study, tmp_path):
    folder, _ = study
    write_grid(tmp_path / "grids")
    script = f"FOLDER = {str(folder)!r}\nREGISTER = {REGISTER!r}\n{WITH_THE_GRID}"
    environment = clean_environment(PROJ_USER_WRITABLE_DIRECTORY=tmp_path / "grids")
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for name in ("provenance/samples.jsonl", "manifest.jsonl"):
        assert (folder / "imported-with-grid" / name).read_bytes() == (folder / "holdout" / name).read_bytes()

    # Centres that were recorded with the grid pass there, and only there. That shows that it was in use.
    assert "No leak" in done.stdout
    error = Program(folder, clean_environment())(*REGISTER, "recorded-with-grid", "--out=no", code=2).err
    assert "must agree within 0.2 m" in error


@pytest.mark.filterwarnings("ignore:Best transformation is not available")
@pytest.mark.parametrize("code", [27700, 31467, 23030, 27200])
def test_the_choice_of_operation_is_that_of_proj(code):
    crs = pyproj.CRS(code)
    usual = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    ours = WithoutGrids(crs, pyproj.transformer.TransformerGroup(crs, 4326, always_xy=True).transformers)
    west, south, east, north = crs.area_of_use.bounds
    degrees = np.random.default_rng(0).uniform([west, south], [east, north], (100, 2)).T
    on_map = usual.transform(*degrees, direction="INVERSE")
    assert np.array_equal(ours.transform(*degrees, direction="INVERSE"), on_map)
    assert np.array_equal(ours.transform(*on_map), usual.transform(*on_map))
