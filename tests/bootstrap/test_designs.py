"""Population sizes, known totals and replicate weights: against R's results, and against plain loops."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import t
from sklearn.metrics import roc_auc_score

from jobs.bootstrap import estimate
from jobs.stats import Design
from jobs.stats.draws import Draws
from services.errors import InputError

OF_SCHOOLS = {
    "total_api_stu": {"kind": "total", "y": "api_stu"},
    "mean_api00": {"kind": "mean", "y": "api00"},
    "ratio_api00_api99": {"kind": "ratio", "y": "api00", "x": "api99"},
}
FIGURES = {
    "total": {"kind": "total", "y": "y"},
    "mean": {"kind": "mean", "y": "y", "where": "x > 4"},
    "median": {"kind": "median", "y": "y"},
    "auroc": {"kind": "auroc", "score": "y", "label": "hit"},
    "share": {"kind": "mean", "y": "hit"},
}
MEAN = {"mean": {"kind": "mean", "y": "y"}}
SHARE = {"share": FIGURES["share"]}
COUNTS = {"kind": ["a", "b", "c"], "total": [300, 200, 250]}


@pytest.fixture
def survey(shared_data):
    return shared_data / "survey"


@pytest.fixture
def from_r(survey):
    return json.loads((survey / "designs.json").read_text())


def assert_matches(found, expected, se_within):
    for name in OF_SCHOOLS:
        assert found[name].estimate == pytest.approx(expected[name]["estimate"], rel=1e-11)
        assert found[name].se == pytest.approx(expected[name]["se"], rel=se_within)


def test_population_sizes_match_r(survey, from_r):
    sizes = from_r["meta"]["population"]["stype"]
    schools = pl.read_csv(survey / "apistrat.csv").with_columns(n=pl.col("stype").replace_strict(sizes))
    found = estimate(schools, OF_SCHOOLS, strata="stype", weight="pw", population_size="n", resamples=20_000)
    assert_matches(
        found, from_r["apistrat.csv, strata stype, each row a cluster"]["finite_population"], 0.015
    )

    options = {"cluster": "dnum", "weight": "pw", "population_size": 757, "resamples": 20_000}
    found = estimate(survey / "apiclus1.csv", OF_SCHOOLS, **options)
    expected = from_r["apiclus1.csv, cluster dnum"]["finite_population"]
    assert found["total_api_stu"].se == pytest.approx(expected["total_api_stu"]["se"], rel=0.015)
    assert_matches(found, expected, 0.1)  # R linearises a ratio, which 15 unequal clusters make differ


def test_poststratifying_and_calibrating_match_r(survey, from_r):
    sizes = from_r["meta"]["population"]["stype"]
    expected = from_r["apiclus1.csv, cluster dnum"]
    options = {"cluster": "dnum", "weight": "pw", "resamples": 20_000}
    counts = {"stype": list(sizes), "total": list(sizes.values())}
    found = estimate(survey / "apiclus1.csv", OF_SCHOOLS, poststratify=counts, **options)
    assert_matches(found, expected["poststratified_by_stype"]["rao_wu_readjusted_4000"], 0.05)
    found = estimate(survey / "apiclus1.csv", OF_SCHOOLS, calibrate={"1": 6194, "api99": 3914069}, **options)
    assert_matches(found, expected["calibrated_to_count_and_api99"]["rao_wu_readjusted_4000"], 0.05)


def test_jackknife_weights_match_r(survey, from_r):
    table = survey / "apiclus1-jackknife.csv"
    found = estimate(table, OF_SCHOOLS, weight="pw", replicate_weights="rep*", replicate_method="JK1")
    assert_matches(found, from_r["apiclus1-jackknife.csv, JK1, squares about the full estimate"], 1e-9)
    assert (found["mean_api00"].clusters, found["mean_api00"].degrees_of_freedom) == (15, 14)


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(5)
    cluster = np.sort(np.concatenate([np.arange(12), random.integers(12, size=138)]))
    x = random.integers(1, 10, 150)
    y = x + random.normal(size=12)[cluster] + random.normal(size=150)
    columns = {
        "cluster": [f"{each:02}" for each in cluster],
        "stratum": np.where(cluster < 5, "north", "south"),
        "size": np.where(cluster < 5, 10, 70),
        "kind": random.choice(["a", "b", "c"], 150),
        "w": random.uniform(3, 7, 150),
        "x": x,
        "y": y,
        "hit": (y + random.normal(0, 3, 150) > 4).astype(int),
    }
    return pl.DataFrame(columns)


def plainly(rows, weights):
    y, hit, x = (rows[name].to_numpy() for name in ("y", "hit", "x"))
    order = np.argsort(y)
    reached = np.cumsum(weights[order]) >= weights.sum() / 2
    return {
        "total": weights @ y,
        "mean": np.average(y[x > 4], weights=weights[x > 4]),
        "median": y[order][reached.argmax()],
        "auroc": roc_auc_score(hit, y, sample_weight=weights),
        "share": np.average(hit, weights=weights),
    }


def regressed(rows, weights, with_counts, with_x):
    """Linear calibration as the textbooks write it, with an indicator for each post-stratum."""
    columns, totals = [], []
    if with_counts:
        columns += [(rows["kind"] == kind).to_numpy() for kind in COUNTS["kind"]]
        totals += COUNTS["total"]
    if with_x:
        columns.append(rows["x"].to_numpy())
        totals.append(3800)
    if not columns:
        return weights
    x = np.column_stack(columns).astype(float)
    slopes = np.linalg.solve(x.T @ (weights[:, None] * x), totals - weights @ x)
    return weights * (1 + x @ slopes)


@pytest.mark.parametrize(("with_counts", "with_x"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_every_resample_is_corrected_and_calibrated_as_in_a_plain_loop(rows, with_counts, with_x):
    options = {"cluster": "cluster", "strata": "stratum", "weight": "w", "population_size": "size"}
    options |= {"poststratify": COUNTS if with_counts else None, "calibrate": {"x": 3800} if with_x else None}
    found = estimate(rows, FIGURES, resamples=8, **options)

    weights = rows["w"].to_numpy()
    clusters = rows["cluster"].cast(int).to_numpy()
    n = np.where(clusters < 5, 5, 7)
    shrinking = np.sqrt(1 - n / rows["size"].to_numpy())
    for name, value in plainly(rows, regressed(rows, weights, with_counts, with_x)).items():
        assert found[name].estimate == pytest.approx(value, rel=1e-11)
    for resample, drawn in enumerate(Draws(Design((5, 7)), "rao-wu", 0).multiplicities(0, 8)):
        factors = 1 - shrinking + shrinking * drawn[clusters] * n / (n - 1)
        for name, value in plainly(rows, regressed(rows, weights * factors, with_counts, with_x)).items():
            assert found[name].resampled[resample] == pytest.approx(value, rel=1e-10)


def with_jackknife(rows):
    columns = {}
    for dropped in range(12):
        is_kept = pl.col("cluster").cast(int) != dropped
        columns[f"rep{dropped + 1}"] = pl.col("w") * is_kept * 12 / 11
    return rows.with_columns(**columns)


def test_replicate_weights_are_calibrated_again_and_give_their_own_variance(rows):
    table = with_jackknife(rows)
    options = {"weight": "w", "replicate_weights": "REP*", "poststratify": COUNTS}
    found = estimate(table, FIGURES, replicate_method="jk1", **options)
    full = plainly(rows, regressed(rows, rows["w"].to_numpy(), True, False))
    each = [plainly(rows, regressed(rows, table[f"rep{n}"].to_numpy(), True, False)) for n in range(1, 13)]
    for name in FIGURES:
        squares = [(replicate[name] - full[name]) ** 2 for replicate in each]
        assert found[name].se == pytest.approx(np.sqrt(11 / 12 * sum(squares)), rel=1e-9)
    assert found["total"].ci[1] == pytest.approx(full["total"] + t.ppf(0.975, 11) * found["total"].se)
    assert [name for name in FIGURES if found[name].descriptive] == ["median"]

    scales = {"jk2": 1, "brr": 1 / 12, "fay=0.5": 4 / 12, "sdr": 4 / 12, "bootstrap": 1 / 12}
    for method, scale in scales.items():
        by_method = estimate(table, SHARE, replicate_method=method, **options)["share"]
        assert by_method.se == pytest.approx(found["share"].se * np.sqrt(scale * 12 / 11))
    only_tenth = estimate(table, SHARE, replicate_scale=[0] * 9 + [1, 0, 0], replicate_df=5, **options)[
        "share"
    ]
    assert only_tenth.se == pytest.approx(abs(each[9]["share"] - full["share"]))
    assert only_tenth.degrees_of_freedom == 5


def test_a_method_that_does_not_fit_the_replicates_is_pointed_out(rows):
    def codes(method):
        options = REPLICATES | {"replicate_method": method}
        found = estimate(with_jackknife(rows), MEAN, **options)["mean"]
        return {each["code"]: each["values"] for each in found.warning_codes}

    assert "unfitting-replicate-scale" not in codes("jk1")
    assert codes("brr")["unfitting-replicate-scale"]["times"] == pytest.approx((1 / 11) ** 0.5)


def test_replicate_weights_reveal_the_clusters_that_a_figure_rests_on(rows):
    asked = SHARE | {"few": {"kind": "mean", "y": "y", "where": "cluster IN ('01', '02', '03')"}}
    found = estimate(
        with_jackknife(rows), asked, weight="w", replicate_weights="rep*", replicate_method="jk1"
    )
    assert (found["few"].clusters, found["few"].degrees_of_freedom, found["few"].descriptive) == (3, 2, True)
    by_cluster = estimate(rows, SHARE, weight="w", cluster="cluster")
    assert found["share"].ci == pytest.approx(by_cluster["share"].ci, abs=0.01)


def test_a_shares_interval_narrows_with_the_population_until_a_census_has_none(rows):
    widths = []
    for size in (None, 10**9, 300, 160):
        low, high = estimate(rows, SHARE, population_size=size, resamples=2)["share"].ci
        widths.append(high - low)
    assert np.divide(widths, widths[0]) == pytest.approx(np.sqrt([1, 1, 1 / 2, 1 / 16]), rel=0.03)
    census = estimate(rows, FIGURES, population_size=150, resamples=2)
    for found in census.values():
        assert found.ci == (found.estimate, found.estimate)
        assert [each["code"] for each in found.warning_codes] == ["census"]


def test_a_population_size_gives_weights_and_allows_a_stratum_of_one_that_is_complete():
    table = {"y": [1, 2, 6, 100], "stratum": list("aaab"), "size": [30, 30, 30, 1]}
    asked = {"total": FIGURES["total"], "share": {"kind": "mean", "y": "y > 1"}}
    found = estimate(table, asked, strata="stratum", population_size="size", resamples=20_000)
    assert found["total"].estimate == 190
    assert found["total"].se == pytest.approx(30 * np.sqrt(0.9 * 7 / 3), rel=0.02)
    assert 0 < found["share"].ci[0] < 21 / 31 < found["share"].ci[1] < 1


def test_calibrating_to_a_good_predictor_narrows_a_shares_interval(rows):
    asked = {"share": {"kind": "mean", "y": "y > 5"}}
    low, high = estimate(rows, asked)["share"].ci
    new_low, new_high = estimate(rows, asked, calibrate={"1": 1500, "x": 7500})["share"].ci
    assert new_high - new_low < 0.75 * (high - low)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"population_size": 24, "weight": "w", "cluster": "cluster"}, "second-stage"),
        ({"poststratify": COUNTS | {"total": [0.3, 0.3, 0.4]}}, "rescaled-weights"),
        ({"poststratify": COUNTS | {"total": [3000, 100, 2000]}}, "large-adjustment"),
        ({"calibrate": {"1": 300, "cluster = '01'": 20}, "cluster": "cluster"}, "often-undefined"),
    ],
)
def test_what_may_be_wrong_is_pointed_out(rows, options, code):
    found = estimate(rows, MEAN, resamples=100, **options)["mean"]
    assert any(each["code"].startswith(code) for each in found.warning_codes)


REPLICATES = {"weight": "w", "replicate_weights": "rep*", "replicate_method": "jk1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population_size": 100}, "the sample alone has 150 clusters"),
        ({"population_size": 0.1}, "as a whole number"),
        ({"population_size": 500, "strata": "stratum"}, "each stratum needs its own"),
        ({"population_size": "size"}, "'70' differs from the first row"),
        ({"population_size": "size", "strata": "stratum"}, "'10' is fewer than the clusters"),
        ({"population_size": 500, "method": "percentile"}, "takes no population size"),
        ({"poststratify": {"kind": ["a", "b", "C"], "total": [1, 2, 3]}}, "'c' has no total above 0"),
        ({"poststratify": {"kind": list("abcd"), "total": [1, 2, 3, 4]}}, "no row in the post-stratum 'd'"),
        ({"poststratify": {"kind": list("abca"), "total": [1, 2, 3, 4]}}, "row 4: 'a' is given twice"),
        ({"poststratify": {"kinds": ["a"], "total": [1]}}, "Did you mean 'kind'"),
        ({"poststratify": {"kind": ["a"], "Freq": [1]}}, "total"),
        ({"poststratify": COUNTS, "calibrate": {"1": 750}}, "follows from the others"),
        ({"calibrate": {"1": 750, "x": 5}}, "a total and not a mean"),
        ({"calibrate": {"nullif(x, 3)": 750}}, "gives no number"),
        ({"calibrate": {"x": "6,194"}}, "decimals or thousands"),
        (REPLICATES | {"replicate_method": None}, "depends on how they were made"),
        (REPLICATES | {"replicate_method": "fay"}, "as in fay=0.5"),
        (REPLICATES | {"weight": None}, "needs the full sample's weights"),
        (REPLICATES | {"weight": "size"}, "only factors"),
        (REPLICATES | {"strata": "stratum"}, "takes no --strata"),
        (REPLICATES | {"replicate_weights": "rep"}, r"give 'rep\*'"),
        (REPLICATES | {"replicate_weights": "*e*"}, "differ in more than a number"),
        (REPLICATES | {"replicate_method": None, "replicate_scale": [1, 1]}, "2 values for 12 replicates"),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused_with_its_cause(rows, options, message):
    with pytest.raises(InputError, match=message):
        estimate(with_jackknife(rows), MEAN, resamples=2, **options)


@pytest.mark.parametrize(
    "options",
    [{"population_size": 900, "calibrate": {"x": 3800}, "resamples": 300}, REPLICATES],
    ids=["resamples", "replicates"],
)
def test_the_job_gives_a_notebooks_bits_in_any_row_order_and_recomputes(jobs, rows, options):
    table = with_jackknife(rows)
    table.reverse().write_csv(jobs.folder / "t.csv")
    pl.DataFrame(COUNTS).with_columns(remarks=pl.lit("census")).reverse().write_csv(
        jobs.folder / "counts.csv"
    )
    flags = ["--poststratify", "counts.csv", "--by", "stratum", "--mean", "hit", "--auroc", "y,hit"]
    for name, value in options.items():
        flags += [f"--{name.replace('_', '-')}", "x=3800" if name == "calibrate" else value]
    published = jobs.here("submit", "bootstrap", "t.csv", *flags, "--json", "--out", "out").json()

    asked = {"mean_hit": FIGURES["share"], "auroc_y_hit": FIGURES["auroc"]}
    for key, expected in estimate(table, asked, poststratify=COUNTS, by="stratum", **options).items():
        assert expected.as_json().items() <= published["estimates"][key].items()
    assert published["design"]["survey"]["poststratify"] == ["kind"]
    jobs.here("verify", "out", "--recompute")
