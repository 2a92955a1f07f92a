"""`plan margin` and `plan difference`: against textbook formulas, and against the jobs' own intervals."""

import json
import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom, norm

from jobs.bootstrap import estimate
from jobs.map_accuracy.estimating.figures import estimate as estimate_map
from jobs.map_accuracy.labels.labelled import LabelledSample, Part, Population
from jobs.planning import studies
from jobs.planning.maps import MapFigure, PilotMap
from jobs.planning.pilot_clusters import PilotClusters
from jobs.planning.strata import PilotStrata, in_proportion
from jobs.stats import BootstrapSettings, Design, Sample, difference, share_interval
from jobs.stats import estimate as estimate_arrays
from jobs.stats.averages import average_of_defined
from tests.support.program import snapshot_of
from tests.support.studies import Study

Z = norm.ppf(0.975)


@pytest.fixture(autouse=True)
def few_studies(monkeypatch):
    monkeypatch.setattr(studies, "MOST_STUDIES", 200)
    monkeypatch.setattr("jobs.planning.search.FEWEST_STUDIES", 20)


def plan(jobs, line, *more):
    return jobs.here("plan", *line.split(), *more, "--json").json()


@pytest.mark.parametrize(
    ("line", "textbook"),
    [
        ("margin --share 0.5 --margin 0.05", Z**2 * 0.25 / 0.05**2),
        ("margin --share 0.5 --margin 0.05 --population-size 500", 1 / (0.05**2 / Z**2 / 0.25 + 1 / 500)),
        ("margin --share 0.5 --margin 0.05 --prevalence 0.2 --chance 0.5", Z**2 * 0.25 / 0.05**2 / 0.2),
        (
            "margin --share 0.5 --margin .02 --cluster-size 11 --correlation .3 --size-spread 0 --chance .5",
            Z**2 * 0.25 / 0.02**2 * (1 + 10 * 0.3) / 11,
        ),
        ("margin --sd 10 --margin 1 --chance 0.5 --level 0.9", norm.ppf(0.95) ** 2 * 100),
        ("difference --sd 10 --gain -2 --power 0.5", Z**2 * 25),
        ("difference --share 0.6 --gain 0.04 --disagreement 0.3 --power 0.5", Z**2 * 0.3 / 0.04**2),
    ],
)
def test_large_plans_agree_with_the_textbook(jobs, line, textbook):
    within = 0.2 if line.startswith("difference") else 0.06  # 200 studies fix a power less well than a margin
    assert plan(jobs, line)["size"] == pytest.approx(textbook, rel=within)
    assert not snapshot_of(jobs.folder)


def test_a_plan_near_1_is_about_the_published_interval_whose_chance_is_known_exactly(jobs):
    def chance(size):
        reached = 0
        for misses in range(size // 5):
            low, high = share_interval(np.arange(size) >= misses, np.ones(size))
            reached += binom.pmf(misses, size, 0.02) * ((high - low) / 2 <= 0.03)
        return reached

    size = plan(jobs, "margin --share 0.98 --margin 0.03")["size"]
    assert chance(size) > 0.72 > chance(round(0.85 * size))
    assert size > 1.5 * Z**2 * 0.98 * 0.02 / 0.03**2


def test_past_the_simulated_sizes_a_plan_is_extrapolated_and_says_so(jobs, monkeypatch):
    monkeypatch.setattr("jobs.planning.search.LARGEST_SIMULATED", 1000)
    found = plan(jobs, "margin --share 0.5 --margin 0.002")
    assert found["size"] == pytest.approx(Z**2 * 0.25 / 0.002**2, rel=0.02)
    assert found["warning_codes"][-1]["code"] == "plan-extrapolated"


def test_a_small_population_may_have_to_be_labelled_whole(jobs):
    assert plan(jobs, "margin --share 0.5 --margin 0.001 --population-size 30")["size"] == 30


def test_a_study_of_the_pilots_own_clusters_has_the_pilots_published_interval(monkeypatch):
    random = np.random.default_rng(0)
    sample = Sample.numbered(
        Design((12, 18), populations=(40.0, 900.0)), np.arange(30), random.uniform(1, 3, 30)
    )
    hits = random.integers(20, 90, (2, 30))
    old, new = (sample.ratio(each, each + random.integers(0, 9, 30)).with_false_alarms() for each in hits)
    estimands = {"share": new, "gain": difference(new, old), "total": sample.total(hits[0])}
    estimands["mean"] = average_of_defined([old, new])
    settings = BootstrapSettings(20_000, 0, "korn-graubard")
    monkeypatch.setattr(PilotStrata, "draw", lambda *_: (np.ones(30), np.arange(30)))
    for name, published in estimate_arrays(sample.design, estimands, settings).items():
        outcome = PilotClusters(sample.design, estimands[name], settings).study(30, random)
        assert (outcome.low, outcome.high) == pytest.approx(
            published.ci, rel=2e-3 if name == "total" else 1e-12
        )


def test_a_study_of_the_pilots_own_tiles_has_the_pilots_published_interval(monkeypatch):
    random = np.random.default_rng(0)
    parts = []
    for tile in range(20):
        for cell in random.permutation(4)[: random.integers(1, 5)]:
            parts.append(Part(tile, cell // 2, cell % 2, random.integers(1, 50)))
    areas = np.array([5e3, 9e3])
    mapped = np.outer(areas, [0.4, 0.6])
    population = Population(
        ["a", "b"], areas / 50, areas, np.ones((2, 2), bool), mapped, None, has_tiles=True
    )
    pilot = LabelledSample(["dry", "wet"], population, np.arange(20) % 2, parts[::-1])
    published = estimate_map(pilot, 0.95).classes["wet"]
    monkeypatch.setattr(PilotStrata, "draw", lambda *_: (np.ones(20), np.arange(20)))
    for kind in ("area_share", "producers_accuracy"):
        drawn_from = PilotMap(pilot, MapFigure(kind, 1))
        outcome = drawn_from.study(20, random)
        assert (outcome.low, outcome.high) == pytest.approx(getattr(published, kind).figure.ci)
        assert 11 / 9 * (1 + 6 / 20) < drawn_from.allowance < 11 / 9 * 7


def test_an_allocation_keeps_its_sum_its_limits_and_its_proportions():
    random = np.random.default_rng(1)
    for _ in range(30):
        proportions, most = random.lognormal(0, 2, 5), random.integers(2, 200, 5)
        size = random.integers(10, most.sum() + 1)
        sizes = in_proportion(size, proportions, np.full(5, 2), most)
        assert sizes.sum() == size and (sizes >= 2).all() and (sizes <= most).all()
    assert in_proportion(100, np.array([1, 30, 60]), np.full(3, 10), np.full(3, 99)).tolist() == [10, 30, 60]


def sites(count, random):
    site = np.repeat(np.arange(count), 12)
    ease = random.normal(0, 0.5, count)[site] + random.normal(size=len(site))
    return {
        "site": site,
        "old": ease > -0.5,
        "new": ease + random.normal(0, 0.5, len(site)) > -0.8,
        "ease": ease,
    }


def test_a_bootstrap_pilot_gives_a_study_that_detects_its_gain(jobs):
    random = np.random.default_rng(0)
    pl.DataFrame(sites(150, random)).write_csv(jobs.folder / "t.csv")
    flags = "--cluster site --difference new,old --median ease --auroc ease,new --resamples 250 --out pilot"
    published = jobs.here("submit", "bootstrap", "t.csv", *flags.split(), "--json").json()["estimates"]

    gain = norm.cdf(0.8 / math.sqrt(1.5)) - norm.cdf(0.5 / math.sqrt(1.25))
    found = plan(jobs, f"difference --pilot pilot --gain {gain}")
    assert (found["unit"], found["pilot"]["ci"]) == ("clusters (site)", published[found["figure"]]["ci"])
    asked = {side: {"kind": "mean", "y": side} for side in ("new", "old")}
    asked["gain"] = {"kind": "difference", "of": ["new", "old"]}
    detected = 0
    for _ in range(50):
        detected += (
            estimate(sites(found["size"], random), asked, cluster="site", resamples=2)["gain"].ci[0] > 0
        )
    assert 35 <= detected < 50

    low, high = published["auroc_ease_new"]["ci"]
    of_auroc = plan(jobs, "margin --pilot pilot --figure auroc_ease_new --size 600")
    assert of_auroc["typical_interval"][1] == pytest.approx((high - low) / 4, rel=0.15)

    asking = ("plan", "margin", "--pilot", "pilot", "--margin", 0.1)
    assert "  mean_new\n" in jobs.here(*asking, code=2).err
    assert "moves in steps" in jobs.here(*asking, "--figure", "median_ease", code=2).err
    (jobs.folder / "pilot/results.csv").write_text("")
    assert "results.csv" in jobs.here(*asking, code=3).err


def test_a_holdout_pilot_has_its_reports_figures(jobs):
    Study(jobs.folder).declare_predictions()
    report = jobs.here("submit", "positive-holdout", "--out", "pilot", "--json").json()
    recall = "pixel_recall_on_consensus_pv"
    found = plan(jobs, "margin --pilot pilot --size 30 --figure", f"candidate {recall}")
    assert found["pilot"]["ci"] == report["intervals"]["results"]["candidate"][recall]["ci"]
    assert (found["unit"], found["items"]) == ("clusters (spatial_group)", 80)
    assert "plan-small-pilot" in [each["code"] for each in found["warning_codes"]]
    found = plan(jobs, f"difference --pilot pilot --size 30 --gain 0.1 --figure {recall}")
    assert found["pilot"]["ci"] == report["intervals"]["delta"][recall]["ci"]


def test_an_ink_pilot_has_its_reports_figures(jobs):
    random = np.random.default_rng(0)
    labels = random.random((64, 64)) < 0.3
    np.save(jobs.folder / "labels.npy", labels)
    np.save(jobs.folder / "mask.npy", np.ones_like(labels))
    np.save(jobs.folder / "map.npy", (0.4 * labels + 0.6 * random.random((64, 64))).astype(np.float32))
    flags = "--prediction map.npy --labels labels.npy --validation-mask mask.npy --tile-size 8 --resamples 50"
    jobs.here("submit", "ink-validation", *flags.split(), "--out", "pilot", code=4)
    report = (jobs.folder / "pilot/ink-validation.json").read_text()
    found = plan(jobs, "margin --pilot pilot --figure iou --size 640")
    low, high = found["pilot"]["ci"]
    assert json.dumps(low) in report and json.dumps(high) in report
    assert found["unit"] == "tiles of 8×8 pixels"
    assert high - low > 3 * np.ptp(found["typical_interval"])


def test_a_map_is_planned_from_guesses_or_a_pilot_as_olofsson_does(jobs):
    (jobs.folder / "sizes.csv").write_text("stratum,pixels,users_accuracy\na,4000000,0.8\nb,6000000,0.8\n")
    rows = ["stratum,map,reference", *(["a,a,a"] * 80 + ["a,a,b"] * 20 + ["b,b,b"] * 120 + ["b,b,a"] * 30)]
    (jobs.folder / "sample.csv").write_text("\n".join(rows))
    jobs.here("submit", "map-accuracy", "sample.csv", "--strata-sizes", "sizes.csv", "--out", "pilot")
    for source in ("--strata-sizes sizes.csv", "--pilot pilot --figure overall_accuracy"):
        found = plan(jobs, f"margin {source} --margin 0.03 --chance 0.5")
        olofsson = (0.4 * Z / 0.03) ** 2  # for estimate ± z · SE. The published interval is a little wider
        assert olofsson < found["size"] < 1.12 * olofsson
        assert found["allocation"]["a"] == round(0.4 * found["size"])


def test_a_total_among_a_maps_classes_is_pointed_out_and_a_class_twice_is_refused(jobs):
    classes = "stratum,pixels,users_accuracy\nforest,1000,0.9\nwater,300,0.8\nurban,200,0.7\n"
    flags = "plan", "margin", "--strata-sizes", "sizes.csv", "--size", "200"
    (jobs.folder / "sizes.csv").write_text(classes + "All classes,1500,0.85\n")
    assert "Row 5 of the table may sum up the others" in jobs.here(*flags, "--json").out
    (jobs.folder / "sizes.csv").write_text(classes + "Forest,1000,0.9\n")
    assert "'Forest' is listed twice" in jobs.here(*flags, code=2).err


@pytest.mark.parametrize("mark", [".", ","])
def test_a_map_of_a_million_pixels_is_not_planned_as_one_of_a_thousand(jobs, mark):
    rows = ["stratum;pixels;users_accuracy", "forest;200.000;0.9", "other;800.000;0.8"]
    (jobs.folder / "sizes.csv").write_text("\n".join(rows).replace(".", mark))
    done = jobs.here("plan", "margin", "--strata-sizes", "sizes.csv", "--margin", "0.02", code=2)
    assert f"'200{mark}000' could have decimals or thousands. Write a count in digits alone." in done.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("margin --margin 0.03", "Give one of --share"),
        ("margin --share 0.9", "Give the wanted --margin"),
        ("margin --share 90 --margin 0.03", "Write 90% as 0.9"),
        ("margin --share nan --margin 0.03", "--share nan"),
        ("margin --share 0.9 --margin 3", "Write 3 points as 0.03"),
        ("margin --share 0.9 --margin 0.03 --cluster-size 20", "also needs --correlation"),
        ("margin --share 0.9 --margin 0.03 --correlation 0.1", "Give --cluster-size too"),
        ("margin --share 0.9 --margin 0.03 --figure recall", "--figure: is not used with --share"),
        ("margin --share 0.9 --size 500 --population-size 100", "give from 10 to 100"),
        ("margin --pilot . --margin 0.03", "is no bundle's folder"),
        ("difference --share 0.9 --gain 3", "would take the share to 3.9"),
        ("difference --share 0.9 --gain 0.03 --disagreement 0.01", "must disagree on 0.03 to 0.17"),
        ("difference --share 0.9 --gain 0.03 --power 80", "--power 80"),
    ],
)
def test_a_request_that_cannot_be_meant_is_refused(jobs, line, message):
    assert message in jobs.here("plan", *line.split(), code=2).err
