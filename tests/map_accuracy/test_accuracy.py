"""`submit map-accuracy`: published examples, each source of labels, and the whole chain."""

import json
import shutil

import numpy as np
import pyogrio
import pytest
import rasterio

from jobs import submit
from jobs.demo import area
from tests.map_accuracy.maps import (
    CLASSES,
    MAPPED,
    NAMES,
    NO_DATA,
    PIXEL_AREA,
    TRUTH,
    design_of,
    save,
    true_labels,
    window_of,
    write_rows,
)
from tests.support.program import result_files

ACCURACY = "submit", "map-accuracy"
TABLES = *ACCURACY, "sample.csv", "--strata-sizes=sizes.csv"
RARE = [("rare", "rare", "rare")] * 45 + [("rare", "rare", "other")] * 5 + [("other",) * 3] * 100


def write_tables(folder, rows=RARE, sizes=(("rare", 10_000), ("other", 990_000))):
    write_rows(folder / "sample.csv", ("stratum", "map", "reference"), *rows)
    write_rows(folder / "sizes.csv", ("stratum", "pixels"), *sizes)


def figures(results):
    """Each estimate, standard error and limit, by its class and name."""
    found = {}
    for name, of_class in results["classes"].items():
        for kind in ("area_share", "users_accuracy", "producers_accuracy"):
            each = of_class[kind]
            found |= {(name, kind, n): v for n, v in enumerate([each["estimate"], each["se"], *each["ci"]])}
    return found


def codes(results):
    return {each["code"]: each["values"] for each in results["caution_codes"]}


@pytest.mark.parametrize("paper", ["olofsson-2014", "stehman-2014"])
def test_it_matches_r_on_both_papers(jobs, shared_data, paper):
    folder = shared_data / "area"
    expected = json.loads((folder / "expected.json").read_text())[paper]
    files = folder / f"{paper}-sample.csv", "--strata-sizes", folder / f"{paper}-strata.csv"
    results = jobs(*ACCURACY, *files, "--pixel-area=900", "--json").json()
    pairs = [(results["overall_accuracy"], expected["overall_accuracy"])]
    for name, of_class in expected["classes"].items():
        pairs += [(results["classes"][name][kind], figure) for kind, figure in of_class.items()]
    for found, figure in pairs:
        assert {key: found[key] for key in figure} == pytest.approx(figure, rel=1e-9)
    if paper == "olofsson-2014":
        hectares = results["classes"]["deforestation"]["hectares"]
        assert (round(hectares["estimate"]), round(hectares["se"])) == (21_158, 3_142)


def test_a_rare_class_whose_omissions_were_never_sampled_gets_a_wide_interval(jobs, tmp_path):
    write_tables(tmp_path)
    results = jobs(*TABLES, "--pixel-area=100", "--out=out", "--json").json()
    rare = results["classes"]["rare"]
    assert (rare["hectares"]["estimate"], rare["map_hectares"]) == pytest.approx((90, 100))
    exact = 1 - 0.025 ** (1 / 100)  # Clopper and Pearson's limit for none in a hundred
    assert rare["area_share"]["ci"][1] == pytest.approx(0.009 + 0.99 * exact, rel=0.05)
    assert (rare["producers_accuracy"]["estimate"], rare["producers_accuracy"]["se"]) == (1, 0)
    assert rare["producers_accuracy"]["ci"][0] < 0.21
    assert codes(results)["area-no-omission-seen"] == {"classes": ["rare"]}
    assert results["error_matrix"]["units"] == [[45, 5], [0, 100]]
    page = (tmp_path / "out/report.html").read_text()
    assert "90 ha" in page and "100 ha" in page and "Error matrix" in page


def test_unlabelled_units_bound_each_figure_by_its_worst_labels(jobs, tmp_path):
    def results(first, second):
        write_tables(tmp_path, [*RARE, ("rare", "rare", first), ("Other", "OTHER", second)])
        return jobs(*TABLES, "--no-label=cloud", "--json").json()

    open_ended = results("", "Cloud")
    assert open_ended["unlabelled_units"] == codes(open_ended)["area-unlabelled"]["wholly"] == 2
    filled = [results(first, second) for first in ("rare", "other") for second in ("rare", "other")]
    for kind in ("area_share", "users_accuracy", "producers_accuracy"):
        bounded = open_ended["classes"]["rare"][kind]
        ends = [each["classes"]["rare"][kind] for each in filled]
        estimates = [end["estimate"] for end in ends]
        assert bounded["bounds"] == pytest.approx([min(estimates), max(estimates)])
        assert bounded["bounds_ci"] == pytest.approx(
            [min(e["ci"][0] for e in ends), max(e["ci"][1] for e in ends)]
        )


def test_a_stratum_of_one_unit_is_named_and_gives_no_standard_error(jobs, tmp_path):
    write_tables(tmp_path, RARE[:51])
    results = jobs(*TABLES, "--json").json()
    assert codes(results)["area-stratum-of-one"] == {"strata": ["other"]}
    rare = results["classes"]["rare"]
    assert (
        rare["area_share"]["se"] is None
        and rare["area_share"]["reason"]
        and rare["area_share"]["ci"][1] > 0.8
    )
    assert rare["users_accuracy"]["se"] == pytest.approx((0.995 * 0.9 * 0.1 / 49) ** 0.5)


@pytest.mark.parametrize(
    ("rows", "sizes", "message"),
    [
        (RARE[:50], None, "no unit of the stratum 'other'"),
        ([*RARE[:50], ("other", "other", "")], None, "No unit of the stratum 'other' has a label"),
        (RARE, [("rare", 100)], "no size for the stratum 'other' of sample.csv, row 52"),
        (RARE, [("rare", 10), ("other", 900)], "'rare' has 10 pixels, and 50 were drawn"),
        (RARE, [("rare", 0.01), ("other", 0.99)], "row 2, column pixels: '0.01' is no number of pixels"),
        (RARE, [("rare", "200.000"), ("other", "900.000")], "'200.000' could have decimals or thousands"),
        (RARE, [("rare", 90), ("Rare", 90), ("other", 900)], "'Rare' is listed twice"),
        ([*RARE, ("rare", "rare", "ra re")], None, "Spell each class in one way"),
        ([(stratum, shown, 1) for stratum, shown, _ in RARE], None, "no reference class (1)"),
    ],
)
def test_tables_that_cannot_give_an_area_are_refused_by_name(jobs, tmp_path, rows, sizes, message):
    write_tables(tmp_path, rows, *[sizes] if sizes else [])
    assert message in jobs(*TABLES, code=2).err


def test_every_source_of_labels_gives_the_figures_of_the_plain_tables(jobs, tmp_path, samples):
    bundle = samples / "pixels"
    design, labels = design_of(bundle), true_labels(bundle)
    rows = [(unit["stratum"], *unit["map"], labels[unit["id"]]) for unit in design["units"]]
    write_tables(tmp_path, rows, [(name, stratum["units"]) for name, stratum in design["strata"].items()])
    expected = figures(jobs(*TABLES, "--json").json())

    pairs = list(labels.items())
    write_rows(tmp_path / "ann.csv", ("Unit", "Reference"), *[(u.upper(), n.title()) for u, n in pairs[:20]])
    write_rows(
        tmp_path / "ben.csv", ("unit", "reference"), *[(u, f"{NAMES.index(n)}.0") for u, n in pairs[15:]]
    )
    about, _, points, (ids, _) = pyogrio.raw.read(bundle / "for-labellers/units.gpkg")
    columns = [ids, np.array([labels[each] for each in ids], object)]
    for name in ("points.gpkg", "points.shp", "points.geojson"):
        pyogrio.raw.write(
            tmp_path / name, points, columns, about["fields"], geometry_type="Point", crs=about["crs"]
        )
    save(tmp_path / "truth.tif", TRUTH)
    for files in ("ann.csv ben.csv", "points.gpkg", "points.shp", "points.geojson", "truth.tif"):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        results = jobs(*ACCURACY, bundle, "--labels", *files.split(), "--out=out", "--json").json()
        assert figures(results) == pytest.approx(expected, rel=1e-5, abs=1e-9)
        jobs("verify", "out", "--recompute")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("xyz-01", "soil"), "row 32, column unit: 'xyz-01' is no unit of this sample"),
        ((None, "wter"), "Did you mean 'water'?"),
        ((None, "marsh"), "--extra-class"),
    ],
)
def test_labels_that_do_not_fit_the_sample_are_refused(jobs, tmp_path, samples, row, message):
    labels = true_labels(samples / "pixels")
    write_rows(
        tmp_path / "labels.csv", ("unit", "reference"), *labels.items(), (row[0] or min(labels), row[1])
    )
    assert message in jobs(*ACCURACY, samples / "pixels", "--labels=labels.csv", code=2).err


def test_the_map_cannot_label_itself_and_a_changed_design_is_refused(jobs, tmp_path, samples):
    assert (
        "is the map itself" in jobs(*ACCURACY, samples / "tiles", "--labels", samples / "map.tif", code=2).err
    )
    bundle = shutil.copytree(samples / "pixels", tmp_path / "bundle")
    (bundle / "design.json").write_text(
        (bundle / "design.json").read_text().replace('"seed": 0', '"seed": 1')
    )
    assert "is not as it was published" in jobs(*ACCURACY, bundle, "--labels=any.csv", code=3).err


def test_labels_may_be_typed_into_the_bundles_own_sheet(jobs, tmp_path, samples):
    bundle = shutil.copytree(samples / "pixels", tmp_path / "bundle")
    sheet = bundle / "for-labellers/units.csv"
    write_rows(sheet, ("unit", "reference"), *true_labels(bundle).items())
    results = jobs(*ACCURACY, bundle, "--labels", sheet, "--json").json()
    assert results["sample_bundle"] == jobs("verify", samples / "pixels", "--json").json()["bundle"]


def test_a_table_of_tiles_keeps_to_one_scale(jobs, tmp_path, samples):
    first, second, *_ = true_labels(samples / "tiles")
    write_rows(tmp_path / "shares.csv", ("unit", *NAMES), (first, 60, 40, ""), (second, "", "", 1))
    refused = jobs(*ACCURACY, samples / "tiles", "--labels=shares.csv", code=2)
    assert "row 3: the classes add up to 1." in refused.err


def test_tiles_correct_the_maps_count_by_its_mean_error(jobs, tmp_path, samples):
    design = design_of(samples / "tiles")
    shares = [("unit", *NAMES)]
    errors = {name: [] for name in design["strata"]}
    for unit in design["units"]:
        shown, truth = MAPPED[window_of(unit)], TRUTH[window_of(unit)]
        save(tmp_path / f"labels/{unit['id']}.tif", truth, unit["column"], unit["row"])
        truth = truth[shown != NO_DATA]
        shares.append((unit["id"], *np.bincount(truth, minlength=3)))
        errors[unit["stratum"]].append((np.sum(truth == 2) - np.sum(shown == 2), truth.size))
    write_rows(tmp_path / "shares.csv", *shares)

    pixels, variance = np.sum(MAPPED == 2), 0
    for name, stratum in design["strata"].items():
        error, size = np.transpose(errors[name])
        rate = error.sum() / size.sum()
        pixels += stratum["pixels"] * rate
        of_mean = (1 - len(size) / stratum["units"]) * np.var(error - rate * size, ddof=1) / len(size)
        variance += (stratum["pixels"] / size.mean()) ** 2 * of_mean
    expected = np.array([pixels, variance**0.5]) * PIXEL_AREA / 10_000

    for labels in ("labels", "shares.csv"):
        water = jobs(*ACCURACY, samples / "tiles", "--labels", labels, "--json").json()["classes"]["water"]
        assert [water["hectares"]["estimate"], water["hectares"]["se"]] == pytest.approx(expected, rel=1e-5)
        assert water["users_accuracy"]["estimate"] == (1 if labels == "labels" else None)
    assert water["users_accuracy"]["reason_code"]["code"] == "area-labels-not-placed"


def test_a_census_gives_the_true_area_where_pixels_differ_in_size(jobs, tmp_path):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(10, 0, 0, 0, -10, 90)}
    truth = np.repeat([1, 0], [6, 3])[:, np.newaxis].astype(np.uint8)  # north of 30° is half of a hemisphere
    save(tmp_path / "map.tif", np.roll(truth, 1), **place)
    save(tmp_path / "truth.tif", truth, **place)
    jobs("submit", "map-sample", "map.tif", "--size=9", "--out=sample")
    share = jobs(*ACCURACY, "sample", "--labels=truth.tif", "--json").json()["classes"]["1"]["area_share"]
    assert share["estimate"] == pytest.approx(0.5, abs=0.003)
    assert share["se"] == 0 and share["ci"] == pytest.approx([share["estimate"]] * 2)


def test_the_demo_goes_from_a_model_to_hectares_and_each_bundle_pins_the_one_before(
    jobs, tmp_path, monkeypatch
):
    monkeypatch.setattr(area, "HEIGHT", 150)
    monkeypatch.setattr(area, "WIDTH", 200)
    for arguments in area.demo(tmp_path):
        jobs("submit", *arguments)
    ids = [
        jobs("verify", name, "--recompute", "--json").json()["bundle"] for name in ("map", "sample", "area")
    ]
    results = json.loads((tmp_path / "area/results.json").read_text())
    assert [design_of(tmp_path / "sample")["map"]["bundle"], results["sample_bundle"]] == ids[:2]
    water = results["classes"]["water"]
    low, high = water["hectares"]["ci"]
    assert (
        water["map_hectares"]
        < low
        < json.loads((tmp_path / "truth.json").read_text())["hectares"]["water"]
        < high
    )


def test_python_and_a_cluster_give_the_commands_bytes(jobs, cluster, tmp_path, samples):
    save(tmp_path / "truth.tif", TRUTH)
    flags = *CLASSES, "--size=32", "--tile=10", "--target=water"
    cluster("submit", "map-sample", samples / "map.tif", *flags, "--out=sample")
    assert result_files(tmp_path / "sample") == result_files(samples / "tiles")
    cluster(*ACCURACY, "sample", "--labels=truth.tif", "--out=on-cluster")
    files = {"sample": tmp_path / "sample", "labels": tmp_path / "truth.tif"}
    done = submit("map-accuracy", **files, store=tmp_path / "store", config=False, workers=1)
    assert result_files(done.path) == result_files(tmp_path / "on-cluster")


@pytest.mark.parametrize("code", ["-9999", "cloud", "<Null>"])
def test_a_code_for_no_label_is_no_class_in_a_sample_from_elsewhere(jobs, tmp_path, code):
    rows = [(1, 1, 1)] * 3 + [(1, 1, 2)] + [(2, 2, 2)] * 3 + [(2, 2, 1), (2, 2, code)]
    write_rows(tmp_path / "sample.csv", ("stratum", "map", "reference"), *rows)
    write_rows(tmp_path / "sizes.csv", ("stratum", "pixels"), (1, 100_000), (2, 900_000))
    advice = []
    if code != "<Null>":
        assert "--no-label" in jobs(*TABLES, code=2).err
        advice = [f"--no-label={code}"]
    results = jobs(*TABLES, *advice, "--json").json()
    assert results["classes"]["1"]["area_share"]["estimate"] == pytest.approx(0.1 * 0.75 + 0.9 * 0.25)
    assert results["unlabelled_units"] == 1

    write_rows(tmp_path / "sample.csv", ("stratum", "map", "reference"), *rows[:-1], (2, -9999, 2))
    assert "a code for no data" in jobs(*TABLES, code=2).err
