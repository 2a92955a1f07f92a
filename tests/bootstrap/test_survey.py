"""Real survey samples against the results of R's survey package."""

import json
import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import t

from jobs.bootstrap import estimate
from jobs.bootstrap.definitions import definitions_from
from jobs.bootstrap.reduction import reduce_table
from jobs.bootstrap.spec import Question
from jobs.formats.tables import read_table
from jobs.stats import BootstrapSettings, Design
from jobs.stats.draws import Draws
from jobs.stats.engine import Analysis, Evaluation

DATASETS = ["apiclus1", "apistrat", "nhanes"]
METHODS = {"plain": "percentile", "rao_wu": "rao-wu"}


@pytest.fixture
def survey(shared_data):
    return shared_data / "survey"


def entries_of(survey, dataset):
    entries = json.loads((survey / "expected.json").read_text())["entries"]
    return {each["id"].partition(".")[2]: each for each in entries if each["dataset"] == f"{dataset}.csv"}


def definitions(entries):
    tables = {}
    for name, entry in entries.items():
        y, x, where = entry["y"], entry["x"], entry["domain"] or "TRUE"
        for column in ("enroll", "hi_chol"):
            where = where.replace(f"!is.na({column})", f"{column} IS NOT NULL").replace("&", "AND")
        if entry["kind"] == "paired_diff":
            tables |= {side: {"kind": "mean", "y": side} for side in (y, x)}
            tables[name] = {"kind": "difference", "of": [y, x]}
        else:
            values = {"score": y, "label": x} if entry["kind"] == "auroc" else {"y": y, "x": x}
            tables[name] = {"kind": entry["kind"], "where": where, **values}
    return tables


def design_of(entries, method):
    entry = next(iter(entries.values()))
    strata = entry["strata"] if method == "rao-wu" else None
    return {"cluster": list(filter(None, [entry["cluster"]])), "weight": entry["weight"], "strata": strata}


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize(("label", "method"), METHODS.items())
def test_estimates_match_r_and_errors_and_quantiles_lie_in_its_bands(survey, dataset, label, method):
    entries = entries_of(survey, dataset)
    options = design_of(entries, method)
    found = estimate(
        survey / f"{dataset}.csv", definitions(entries), resamples=20_000, method=method, **options
    )
    assert len(entries) >= 7
    for name, entry in entries.items():
        ours, theirs = found[name], entry.get(f"bootstrap_{label}")
        assert ours.estimate == pytest.approx(entry["estimate"], rel=1e-12), name
        if theirs is None:  # the stratified sample has only R's linearised errors, which suit no median
            if method == "rao-wu" and entry["kind"] != "median":
                assert ours.se == pytest.approx(entry["se_linearised"], rel=0.03), name
            continue
        assert abs(ours.se - theirs["se"]) <= 4 * math.sqrt(2) * theirs["se_mc_sd"], name
        for share, band in ((0.025, "ci95_lo_accept"), (0.975, "ci95_hi_accept")):
            low, high = theirs[band]
            assert (
                low - 1e-12 * abs(low) <= np.nanquantile(ours.resampled, share) <= high + 1e-12 * abs(high)
            ), name


@pytest.mark.parametrize("dataset", ["apiclus1", "nhanes"])
@pytest.mark.parametrize(("label", "method"), METHODS.items())
def test_fixed_replicates_match_r(survey, dataset, label, method):
    fixed = json.loads((survey / "fixed_replicates.json").read_text())[dataset][label]
    entries, path = entries_of(survey, dataset), survey / f"{dataset}.csv"
    options = design_of(entries, method)
    asked = definitions_from(definitions(entries), "estimates")
    question = Question(estimates=asked, inclusion_probability=None, by=[], where=None, **options)
    design, estimands, _ = reduce_table(read_table(path, dataset), question)
    rows = pl.read_csv(path)
    named = Design.from_ids(rows[options["cluster"][0]], options["strata"] and rows[options["strata"]])
    factors = np.array(fixed["factors"])[:, np.argsort(named.numbers_of(fixed["clusters"]))]
    scale = Draws(design, method, 0).scale
    analysis = Analysis(design, estimands, BootstrapSettings(method=method))
    values = analysis.values(Evaluation(analysis.measures, scale)(np.rint(factors / scale)))
    assert set(fixed["values"]) == set(entries)
    for name, expected in fixed["values"].items():
        assert values[name] == pytest.approx(expected, rel=1e-12), name


def test_the_t_interval_of_a_stratified_survey_follows_its_formula(survey):
    asked = {"share": {"kind": "mean", "y": "hi_chol", "where": "hi_chol IS NOT NULL"}}
    design = {"cluster": "psu", "strata": "stratum", "weight": "w"}
    found = estimate(survey / "nhanes.csv", asked, method="rao-wu", **design)["share"]
    by_default = estimate(survey / "nhanes.csv", asked, **design)["share"]
    assert (by_default.estimate, by_default.se) == (found.estimate, found.se)
    margin = t.ppf(0.975, 31 - 15) * found.se
    assert found.ci == pytest.approx((found.estimate - margin, found.estimate + margin), rel=1e-12)


def test_kappa_matches_published_tables(survey):
    for case in json.loads((survey / "kappa.json").read_text()):
        cells = [(a, b, count) for a, row in enumerate(case["table"]) for b, count in enumerate(row)]
        table = pl.DataFrame(cells, ["a", "b", "n"], orient="row")
        found = estimate(table, {"k": {"kind": "kappa", "a": "a", "b": "b"}}, weight="n", resamples=10)
        assert found["k"].estimate == pytest.approx(case["kappa"], rel=1e-12)
