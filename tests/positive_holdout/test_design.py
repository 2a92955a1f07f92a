"""A holdout whose crops are a sample of a map's tiles, from the imagery to the report."""

import csv
import json
import shutil

import numpy as np
import pytest
import rasterio
from PIL import Image
from scipy.ndimage import gaussian_filter

from jobs.formats.regions import flags_of
from tests.support.linear import UTM, save_bands, save_convolution
from tests.support.program import Program, clean_environment, result_files

SIDE = 16
HEIGHT, WIDTH = 104, 136  # so the last tiles are smaller
RECALL = "pixel_recall_on_consensus_pv"
LINEAR = ["--mean", "0.5,0.5,0.5", "--std", "1,1,1", "--model-output", "logits"]
MODELS = ["--model", "reference=red.onnx", "--model", "candidate=green.onnx", *LINEAR]

_random = np.random.default_rng(0)
_field = gaussian_filter(_random.normal(size=(HEIGHT, WIDTH)), 5)
TRUTH = _field > np.quantile(_field, 0.85)
_noise = gaussian_filter(_random.normal(size=(3, HEIGHT, WIDTH)), (0, 2, 2))
IMAGE = np.clip(128 + 900 * (_field - np.quantile(_field, 0.85)) + 120 * _noise, 1, 255).astype(np.uint8)
MARKED = {"reference": IMAGE[0] >= 128, "candidate": IMAGE[1] >= 128}


def part(array, unit):
    return array[..., unit["row"] : unit["row"] + SIDE, unit["column"] : unit["column"] + SIDE]


def records_of(snapshot):
    return [json.loads(line) for line in (snapshot / "manifest.jsonl").read_text().splitlines()]


def review(jobs, name, truth, *flags, without=()):
    """Masks that are cut from the truth. Crops that are left out are deferred."""
    (jobs.folder / name).mkdir()
    for record in records_of(jobs.folder / "crops"):
        column, row = record["imported_from"]["at"]
        mask = part(np.pad(truth, (0, SIDE)), {"row": row, "column": column})
        if record["id"] not in without:
            Image.fromarray(mask.astype(np.uint8)).save(jobs.folder / name / f"{record['id']}.png")
    who = ["--reviewer", name, "--reviewer-type", "human", "--attest-blind", "--missing", "defer"]
    jobs("import", "review", name, "--dataset", "crops", *who, *flags, "--out", f"{name}.json")


def weighted(design, values, left_out=()):
    """A Horvitz–Thompson total, by a plain loop."""
    total = 0
    for name, stratum in design["strata"].items():
        units = [unit for unit in design["units"] if unit["stratum"] == name and unit["id"] not in left_out]
        total += stratum["units"] * np.mean([part(values, unit).sum() for unit in units])
    return total


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """The reference model has mapped the imagery, and the sampled tiles are cut."""
    folder = tmp_path_factory.mktemp("sampled")
    jobs = Program(folder, clean_environment(JOBS_STORE=folder / ".jobs"))
    save_bands(folder / "ortho.tif", IMAGE)
    for band, name in enumerate(["red", "green"]):
        save_convolution(folder / f"{name}.onnx", 50 * np.eye(3)[band].reshape(1, 3, 1, 1))
    jobs("submit", "map", "ortho.tif", "--model", "m=red.onnx", *LINEAR, "--target", "pond", "--out", "map")
    draw = ["--tile", SIDE, "--target", "pond", "--size", 28, "--allocation", "equal"]
    jobs("submit", "map-sample", "map", *draw, "--out", "sample")
    jobs("import", "images", "ortho.tif", "--design", "sample", "--out", "crops")
    return folder


@pytest.fixture
def design(sampled, tmp_path):
    shutil.copytree(sampled, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".jobs"))
    return json.loads((tmp_path / "sample/design.json").read_text())


def evaluate(jobs, *flags, reviews=("a",)):
    files = [f"--review={name}.json" for name in reviews]
    single = ["--single-reviewer"] if len(reviews) == 1 else []
    jobs("register", "crops", "--design", "sample", *files, *single, *flags)
    done = jobs("submit", "positive-holdout", "--out", "report")
    return json.loads((jobs.folder / "report/positive-evaluation-report.json").read_text()), done.out


def test_rates_and_area_are_those_of_the_whole_map_and_recompute_without_the_sample(jobs, design, tmp_path):
    review(jobs, "a", TRUTH)
    report, said = evaluate(jobs, *MODELS, "--target", "pond")

    expected = {}
    for role, marked in MARKED.items():
        hits = weighted(design, TRUTH & marked)
        wholes = {RECALL: TRUTH, "pixel_precision": marked, "pixel_iou": TRUTH | marked}
        for rate, whole in wholes.items():
            expected[role, rate] = hits / weighted(design, whole)
            interval = report["intervals"]["results"][role][rate]
            assert interval["estimate"] == pytest.approx(expected[role, rate], abs=1e-12)
            assert report["results"][role]["totals"][rate] == interval["estimate"]
            assert interval["ci"][0] < (TRUTH & marked).sum() / whole.sum() < interval["ci"][1]
            assert interval["bounds_ci"] == interval["ci"]
    change = expected["candidate", RECALL] - expected["reference", RECALL]
    assert report["delta"][RECALL] == pytest.approx(change)
    assert report["intervals"]["delta"][RECALL]["estimate"] == pytest.approx(change)

    corrected = 0  # in pixels, of a hundredth of a hectare each
    error = TRUTH.astype(int) - MARKED["reference"]
    for name, stratum in design["strata"].items():
        tiles = [part(error, unit) for unit in design["units"] if unit["stratum"] == name]
        corrected += stratum["pixels"] * sum(map(np.sum, tiles)) / sum(map(np.size, tiles))
    area = report["design"]["area"]["pond"]
    assert area["map_count"] == pytest.approx(MARKED["reference"].sum() / 100, rel=1e-3)
    assert area["estimate"] - area["map_count"] == pytest.approx(corrected / 100, rel=1e-3)
    assert area["ci"][0] < TRUTH.sum() / 100 < area["ci"][1]

    assert report["limitation_codes"][0]["values"]["extent"]["code"] == "population-whole-map"
    assert report["limitations"][0] in said
    assert report["limitations"][0] in (tmp_path / "report/report.html").read_text()
    assert report["design"]["bundle"] in jobs("verify", "sample").out
    protocol = json.loads((tmp_path / "report/frozen/provenance/protocol.json").read_text())
    assert protocol["design"]["sample"]["units"] == design["units"]
    shutil.rmtree(tmp_path / "sample")
    jobs("verify", "report", "--recompute")


def test_lost_tiles_and_disputed_pixels_are_counted_and_bound_the_figures(jobs, design, tmp_path):
    absent, deferred = (unit["id"] for unit in design["units"][:2])
    (tmp_path / "kept.csv").write_text("\n".join(["id", *(unit["id"] for unit in design["units"][1:])]))
    other = np.roll(TRUTH, 1, axis=0)
    review(jobs, "a", TRUTH, without=[deferred])
    review(jobs, "b", other)
    report, said = evaluate(jobs, *MODELS, "--select", "kept.csv", reviews="ab")

    recall = report["intervals"]["results"]["candidate"][RECALL]
    hits = weighted(design, TRUTH & other & MARKED["candidate"], [absent, deferred])
    assert recall["estimate"] == pytest.approx(hits / weighted(design, TRUTH & other, [absent, deferred]))
    assert recall["warning_codes"][0]["code"] == "assumes-unscored-tiles-alike"
    for figure in (recall, report["design"]["area"]["target"]):
        assert figure["descriptive"]
        assert figure["bounds_ci"][0] < figure["ci"][0] < figure["ci"][1] < figure["bounds_ci"][1]

    agreed_hits = TRUTH & other & MARKED["candidate"]
    at_worst = agreed_hits | ((TRUTH | other) & ~MARKED["candidate"])
    lowest = hits / weighted(design, at_worst, [absent, deferred])
    assert report["disputes"]["ranges"]["candidate"][RECALL][0] == pytest.approx(lowest, abs=0.005)

    with (tmp_path / "report/tiles.csv").open() as file:
        rows = {row["tile"]: row for row in csv.DictReader(file)}
    assert [rows[tile]["status"] for tile in (absent, deferred)] == ["no-crop", "deferred"]
    assert sum(float(row["weight"]) for row in rows.values()) == pytest.approx(7 * 9)
    assert "2 of the 28 sampled tiles were not scored" in said


def test_a_stratum_with_no_scored_tile_leaves_only_bounds(jobs, design):
    stratum = design["units"][0]["stratum"]
    review(jobs, "a", TRUTH, without=[unit["id"] for unit in design["units"] if unit["stratum"] == stratum])
    report, _ = evaluate(jobs, *MODELS)

    recall = report["intervals"]["results"]["candidate"][RECALL]
    assert recall["estimate"] is report["results"]["candidate"]["totals"][RECALL] is None
    assert recall["warning_codes"] == [
        {"code": "strata-without-scored-tile", "values": {"strata": [stratum]}}
    ]
    low, high = report["design"]["area"]["target"]["bounds_ci"]
    assert low < TRUTH.sum() / 100 < high


def test_classes_are_weighted_in_a_snapshot_of_all_tiles(jobs, design, tmp_path):
    shutil.rmtree(tmp_path / "crops")
    jobs("import", "images", "ortho.tif", "--tile", SIDE, "--out", "crops")
    classes = ["--class", "background=0", "--class", "pond=1"]
    review(jobs, "a", TRUTH, *classes)
    save_convolution(tmp_path / "two.onnx", np.reshape([[0, 0, 0], [0, 50, 0]], (2, 3, 1, 1)))
    report, _ = evaluate(jobs, "--model", "candidate=two.onnx", *LINEAR, *classes)

    marked = MARKED["candidate"]
    pond = weighted(design, TRUTH & marked) / weighted(design, TRUTH | marked)
    background = weighted(design, ~TRUTH & ~marked) / weighted(design, ~TRUTH | ~marked)
    result = report["results"]["candidate"]
    assert report["samples"] == 28
    assert result["classes"]["pond"]["pixel_iou"] == pytest.approx(pond)
    assert result["totals"]["mean_iou"] == pytest.approx((pond + background) / 2)
    right = weighted(design, marked == TRUTH) / weighted(design, np.ones_like(TRUTH))
    assert report["intervals"]["results"]["candidate"]["pixel_accuracy"]["estimate"] == pytest.approx(right)
    areas = [area["estimate"] for area in report["design"]["area"].values()]
    assert sum(areas) == pytest.approx(report["design"]["population"]["area"])
    jobs("verify", "report", "--recompute")


def test_tiles_are_cut_across_the_files_of_finer_imagery(jobs, design, tmp_path):
    fine = IMAGE.repeat(2, axis=1).repeat(2, axis=2)
    seam = 2 * (design["units"][0]["column"] + 3)
    grid = UTM["transform"] @ rasterio.Affine.scale(0.5)
    save_bands(tmp_path / "fine/west.tif", fine[:, :, :seam], transform=grid)
    save_bands(tmp_path / "fine/east.tif", fine[:, :, seam:], transform=grid @ grid.translation(seam, 0))
    jobs("import", "images", "fine", "--design", "sample", "--out", "finer")

    records = {record["id"]: record for record in records_of(tmp_path / "finer")}
    for unit in design["units"]:
        record = records[unit["id"]]
        with rasterio.open(tmp_path / "finer" / record["image"]) as crop:
            pixels = crop.read()[:, : 2 * unit["height"] : 2, : 2 * unit["width"] : 2]
        assert np.array_equal(pixels, part(IMAGE, unit))
        assert np.sum(~flags_of(record.get("no_data_runs"), (32, 32))) == 4 * unit["pixels"]
    jobs("register", "finer", "--design", "sample", *MODELS)
    assert json.loads((tmp_path / "protocol.json").read_text())["design"]["scale"] == 2


def test_pixels_outside_the_maps_data_are_never_scored(jobs, design, tmp_path):
    classes = MARKED["reference"].astype(np.uint8)
    classes[::SIDE] = 9
    save_bands(tmp_path / "striped.tif", classes[None], nodata=9)
    jobs("submit", "map-sample", "striped.tif", "--tile", SIDE, "--size", 8, "--out", "striped")
    jobs("import", "images", "ortho.tif", "--tile", SIDE, "--out", "all")
    assert "would score" in jobs("register", "all", "--design", "striped", *MODELS, code=2).err

    jobs("import", "images", "ortho.tif", "--design", "striped", "--out", "cut")
    for record in records_of(tmp_path / "cut"):
        assert flags_of(record["no_data_runs"], (SIDE, SIDE))[0].all()
    assert "target is the map's class 1" in jobs("register", "cut", "--design", "striped", *MODELS).out


def test_what_a_design_cannot_weigh_is_refused(jobs, design, tmp_path):
    def refusal(*flags, snapshot="crops", bundle="sample"):
        return jobs("register", snapshot, "--design", bundle, *MODELS, *flags, code=2).err

    assert "objects would not be weighted" in refusal("--objects")
    assert "--curves: they would not be weighted" in refusal("--curves")
    assert "Did you mean 'pond'?" in refusal("--map-class", "ponds")
    assert "has no design.json" in refusal(bundle="map")
    (tmp_path / "one.csv").write_text(f"id\n{design['units'][0]['id']}\n")
    assert "could not speak for the map" in refusal("--select", "one.csv")

    save_bands(tmp_path / "off.tif", IMAGE, transform=UTM["transform"] @ rasterio.Affine.translation(0.5, 0))
    shifted = jobs("import", "images", "off.tif", "--design", "sample", "--out", "off", code=2)
    assert "is not on the sampled map's grid" in shifted.err
    jobs("import", "images", "off.tif", "--tile", SIDE, "--out", "off")
    assert "no crop of the snapshot is one of its tiles" in refusal(snapshot="off")

    (tmp_path / "sample/design.json").write_text(json.dumps(design))
    jobs("register", "crops", "--design", "sample", *MODELS, code=3)
    assert not (tmp_path / "protocol.json").exists()


def test_a_region_is_the_population_and_a_cluster_gives_the_same_bytes(jobs, cluster, design, tmp_path):
    inside = np.zeros_like(TRUTH)
    inside[5:90, 21:120] = True
    corners = [UTM["transform"] @ corner for corner in [(21, 5), (120, 5), (120, 90), (21, 90), (21, 5)]]
    crs = {"type": "name", "properties": {"name": UTM["crs"]}}
    region = {"type": "Polygon", "coordinates": [corners], "crs": crs}
    (tmp_path / "region.geojson").write_text(json.dumps(region))
    for folder in ("sample", "crops"):
        shutil.rmtree(tmp_path / folder)
    draw = ["--tile", SIDE, "--size", 12, "--least", 4, "--region", "region.geojson"]
    design = jobs("submit", "map-sample", "map", *draw, "--out", "sample", "--json").json()
    jobs("import", "images", "ortho.tif", "--design", "sample", "--out", "crops")
    review(jobs, "a", TRUTH)
    report, said = evaluate(jobs, *MODELS)

    marked = MARKED["candidate"] & inside
    precision = weighted(design, TRUTH & marked) / weighted(design, marked)
    assert report["results"]["candidate"]["totals"]["pixel_precision"] == pytest.approx(precision)
    assert report["design"]["population"]["pixels"] == inside.sum()
    assert "lies in the sample's region" in said
    outside = sum(SIDE**2 - part(inside, unit).sum() for unit in design["units"])
    assert f"ignored pixels include {outside:,} beyond" in " ".join(said.split())
    assert "own pixels, 0" in " ".join(said.split())
    cluster("submit", "positive-holdout", "--out", "on-cluster")
    assert result_files(tmp_path / "on-cluster") == result_files(tmp_path / "report")
