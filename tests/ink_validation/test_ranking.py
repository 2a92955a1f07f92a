"""`ink-ranking`, against scikit-learn and against `ink-validation`."""

import csv
import io
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import zarr
from PIL import Image
from sklearn import metrics

from jobs.formats.tables import write_csv
from jobs.ink_validation.ranking.plan import INK_RANKING
from jobs.runtime import Run, Submission
from services.blobs import ScratchBlobs
from services.errors import InputError
from tests.support.program import Program, clean_environment

SHAPES = {"north": (48, 64), "south": (80, 48)}
STRENGTHS = {"good": 2.5, "twin": 2.48, "weak": 1.0}


class InlineRun(Run):
    def map(self, stage, arguments, **_):
        return [stage.compute(each, self.blobs) for each in arguments]


def synthetic_rows(seed=0):
    """Scores run higher on one segment, so that a pooled AUC is far from the mean of the two."""
    random = np.random.default_rng(seed)
    rows = []
    for bias, (segment, (height, width)) in enumerate(SHAPES.items()):
        labels = (random.random((height // 4, width // 4)) < 0.3).repeat(4, axis=0).repeat(4, axis=1)
        mask = random.random(labels.shape) < 0.9
        for model, strength in STRENGTHS.items():
            logits = strength * labels + random.normal(bias - 1.5, 1, labels.shape)
            scores = (1 / (1 + np.exp(-logits))).astype(np.float32)
            rows.append(
                {"segment": segment, "model": model, "prediction": scores, "labels": labels, "mask": mask}
            )
    return rows


def write_table(folder, rows):
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = []
    for index, row in enumerate(rows):
        cells = [row.get(name) for name in columns]
        for place, cell in enumerate(cells):
            if isinstance(cell, np.ndarray):
                cells[place] = f"{index}-{place}.npy"
                np.save(folder / cells[place], cell)
        lines.append(cells)
    (folder / "maps.csv").write_bytes(write_csv(columns, lines))
    return folder / "maps.csv"


@pytest.fixture
def rank(tmp_path):
    def run(rows, **options):
        submission = Submission()
        options = {"tile_size": 16, "resamples": 250} | options
        spec = submission.spec(
            INK_RANKING, INK_RANKING.submit(submission, write_table(tmp_path, rows), **options)
        )
        blobs = ScratchBlobs(tmp_path / "blobs", submission.inputs.paths_by_digest())
        report = INK_RANKING.report(InlineRun(spec, blobs))
        document = json.loads(report.files["ranking.json"])
        by_key = {(row["segment"], row["model"]): row for row in document["ranking"]}
        return SimpleNamespace(
            files=report.files,
            document=document,
            rows=by_key,
            text=str(document["warnings"]),
            answer=report.answer,
        )

    return run


def stored_as(scores, dtype):
    if dtype == "float32":
        return scores
    return np.rint(scores * np.iinfo(dtype).max).astype(dtype)


def on_unit_scale(values):
    return values if values.dtype.kind == "f" else values / np.float32(np.iinfo(values.dtype).max)


@pytest.mark.parametrize(
    "dtypes", [("uint8", "uint8"), ("uint16", "uint16"), ("float32", "float32"), ("uint8", "uint16")]
)
def test_each_row_has_scikit_learns_figures(rank, dtypes):
    rows = synthetic_rows()
    for row in rows:
        row["prediction"] = stored_as(row["prediction"], dtypes[row["segment"] == "south"])
    found = rank(rows).rows
    assert len(found) == 9
    for (segment, model), figures in found.items():
        own = [row for row in rows if row["model"] == model and segment in ("pooled", row["segment"])]
        ink = np.concatenate([row["labels"][row["mask"]] for row in own])
        scores = np.concatenate([on_unit_scale(row["prediction"])[row["mask"]] for row in own])
        assert figures["pixels"] == len(ink)
        assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(ink, scores), abs=1e-12)
        assert figures["f1"] == pytest.approx(metrics.f1_score(ink, scores >= 0.5), abs=1e-12)
        assert figures["brier"] == pytest.approx(np.mean((scores.astype(float) - ink) ** 2), abs=1e-12)
        assert figures["roc_auc_low"] < figures["roc_auc"] < figures["roc_auc_high"]


def test_real_maps_pool_as_scikit_learn_pools_them(rank, shared_data):
    folder = shared_data / "ink/segment"
    ink = np.asarray(Image.open(folder / "inklabels.png").convert("L")) > 127
    inside = np.asarray(Image.open(folder / "validation_mask.png").convert("L")) > 0
    is_left = np.arange(ink.shape[1]) < np.median(np.nonzero(inside)[1])
    expected = {
        row["file"]: row for row in csv.DictReader((folder / "expected.csv").read_text().splitlines())
    }
    rows = []
    for segment, mask in {"left": inside & is_left, "right": inside & ~is_left}.items():
        for file in expected:
            paths = {"prediction": folder / file, "labels": folder / "inklabels.png"}
            rows.append({"segment": segment, "model": file, "mask": mask, **paths})
    found = rank(rows, label_scale="uint8", label_threshold=0.5, tile_size=64).rows
    for file, figures in expected.items():
        scores = np.asarray(Image.open(folder / file).convert("L"))[inside]
        pooled = found["pooled", file]
        assert pooled["roc_auc"] == pytest.approx(metrics.roc_auc_score(ink[inside], scores), abs=1e-12)
        assert pooled["roc_auc"] == pytest.approx(float(figures["roc_auc"]), abs=1e-6)
        assert pooled["tp"] == int(figures["tp"])


def test_the_table_is_best_first_and_the_ranges_allow_for_chance(rank):
    found = rank(synthetic_rows())
    table = list(csv.DictReader(io.StringIO(found.files["ranking.csv"].decode())))
    assert [row["segment"] for row in table] == ["pooled"] * 3 + ["north"] * 3 + ["south"] * 3
    best, second, last = table[:3]
    assert float(best["roc_auc"]) > float(second["roc_auc"]) > float(last["roc_auc"])
    ranks = [(row["rank"], row["rank_low"], row["rank_high"]) for row in table[:3]]
    assert ranks == [("1", "1", "2"), ("2", "1", "2"), ("3", "3", "3")]
    assert float(last["difference_from_best"]) == float(last["roc_auc"]) - float(best["roc_auc"])
    assert float(last["difference_from_best_high"]) < 0 < float(second["difference_from_best_high"])
    assert found.document["answer_codes"][0]["values"]["rivals"] == [second["model"]]
    low, high = float(best["roc_auc_low"]), float(best["roc_auc_high"])
    assert found.answer.finding == (
        f"{best['model']} has the highest pooled ROC AUC of 3 models: {float(best['roc_auc']):.3f} "
        f"(95% interval {low:.3f} to {high:.3f}). That says how well it tells ink from background, where "
        f"0.5 is chance. But its lead is not clear: {second['model']} could be the best."
    )
    limitations = [each["code"] for each in found.document["limitation_codes"]]
    assert {"ranking-these-segments", "ranking-winner-flattered"} <= set(limitations)
    assert rank(synthetic_rows()[::-1]).document["ranking"] == found.document["ranking"]


def test_a_segment_gets_the_intervals_and_the_differences_of_ink_validation(rank, validate):
    good, _, weak = synthetic_rows()[:3]
    found = rank([good | {"control_weak": weak["prediction"]}, weak])
    report = validate(
        good["prediction"], good["labels"], good["mask"], {"c": weak["prediction"]}, tile_size=16
    )
    row = found.rows["north", "good"]
    for metric, estimate in report["intervals"]["prediction"]["metrics"].items():
        assert [row[f"{metric}_low"], row[f"{metric}_high"]] == estimate["ci"]
    low, high = report["intervals"]["controls"][0]["primary_minus_control"]["roc_auc"]["ci"]
    row = found.rows["north", "weak"]
    gain = [-row["difference_from_best_high"], -row["difference_from_best_low"]]
    assert low > 0 and gain == pytest.approx([low, high])
    for control in found.document["controls"]:
        limits = [control[f"primary_minus_control_roc_auc_{end}"] for end in ("low", "high")]
        assert limits == pytest.approx(gain)


def test_a_model_that_lacks_a_segment_is_named_and_not_pooled(rank):
    rows = synthetic_rows()
    complete = rank(rows).rows
    found = rank([*rows[:3], rows[3] | {"prediction": None}, *rows[4:]])
    assert "The model good has no prediction for south" in found.text
    assert found.rows["pooled", "good"]["roc_auc"] is found.rows["south", "good"]["roc_auc"] is None
    assert found.rows["north", "good"] == complete["north", "good"]
    assert found.rows["pooled", "twin"]["roc_auc"] == complete["pooled", "twin"]["roc_auc"]
    assert found.rows["pooled", "weak"]["rank"] == 2
    assert "no pooled ranking" in rank([rows[0], rows[4]]).document["answer"][0]


def test_a_pixel_that_one_model_lacks_is_scored_for_none(rank):
    rows = synthetic_rows()
    rows[0]["prediction"][:8] = np.nan
    found = rank(rows, nodata=["prediction=nan"])
    lost = rows[0]["mask"][:8].sum()
    everything = rows[0]["mask"].sum() + rows[3]["mask"].sum()
    assert {found.rows["pooled", model]["pixels"] for model in STRENGTHS} == {everything - lost}
    assert f"prediction/north/good has no data at {lost} pixels" in found.text


def test_a_blank_segment_or_one_of_a_single_tile_is_pooled_all_the_same(rank):
    rows = [row | {"mask": None} for row in synthetic_rows()]
    blank = np.zeros((8, 8), bool)
    for row in rows[:3]:
        rows.append(row | {"segment": "blank", "labels": blank, "prediction": row["prediction"][:8, :8]})
    found = rank(rows).rows
    assert found["blank", "good"]["rank"] is None and "holds no ink" in found["blank", "good"]["notes"]
    assert found["pooled", "weak"]["pixels"] == 48 * 64 + 80 * 48 + 64
    assert found["pooled", "weak"]["rank_low"] == 3


def test_one_tile_orders_no_models(rank):
    found = rank(synthetic_rows()[:3], tile_size=64)
    assert {(row["rank_low"], row["rank_high"]) for row in found.rows.values()} == {(1, 3)}
    assert "There is no interval" in found.text


def test_a_row_declares_its_own_scale_and_offset(rank):
    rows = synthetic_rows()
    half = rows[0]["prediction"][::2, ::2]
    rows[0]["prediction"] = half.repeat(2, axis=0).repeat(2, axis=1)
    expected = rank(rows).document["ranking"]
    rows[0] |= {"prediction": np.pad(half, ((3, 0), (1, 0))), "Scale": 2, "offset y": -6, "offset x": -2}
    assert rank(rows).document["ranking"] == expected


def test_a_no_break_space_makes_no_second_model(rank):
    rows = synthetic_rows()
    found = rank([rows[0] | {"model": "épo ch"}, rows[3] | {"model": "e\u0301po\xa0ch"}])
    assert found.document["models"] == ["épo ch"]


def test_likely_mistakes_are_warned_of(rank):
    rows = synthetic_rows()
    rows[0] |= {"training_mask": rows[0]["mask"], "control": rows[1]["prediction"], "epoch": 3}
    rows[2]["prediction"] = rows[2]["prediction"][::-1]
    rows[4]["prediction"] = rows[3]["prediction"]
    found = rank(rows)
    for words in (
        "Model good on north: It was trained on",
        "not clearly above that of its control",
        "control of good lacks a segment",
        "once it is mirrored top to bottom",
        "Model twin on south: The prediction scores exactly as the model good does",
        "are not read: epoch",
    ):
        assert words in found.text
    assert found.rows["south", "good"]["rank"] == found.rows["south", "twin"]["rank"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "good"}, "row 3: the model 'good' has a row for the segment 'north' already"),
        ({"model": "Good"}, "only in letter case"),
        ({"model": "two\nlines"}, "row 3, column model"),
        ({"segment": "Pooled"}, "name of all segments together"),
        ({"mask": None}, "same file in all the segment's rows"),
        ({"labels": np.ones((48, 64), bool)}, "same file in all the segment's rows"),
        ({"labels": None}, "row 3, column labels: the cell is empty"),
        ({"prediction": "absent.png"}, "row 3: .*absent.png: no such file"),
        ({"prediction": np.zeros((24, 32))}, "--map-scale"),
        ({"prediction": np.full((48, 64), 2.0)}, "prediction/north/twin, row 0, column 0"),
        ({"holdout_mask": "mask.png"}, "'holdout_mask' would not be read"),
        ({"map_scale": 0}, "row 3, column map_scale"),
    ],
)
def test_a_faulty_table_is_refused_by_its_row(rank, change, message):
    rows = synthetic_rows()
    rows[1] |= change
    with pytest.raises(InputError, match=message):
        rank(rows)


def test_a_new_model_costs_only_its_own_shards_and_a_bundle_with_zarr_recomputes(tmp_path):
    jobs = Program(tmp_path, clean_environment())
    rows = synthetic_rows()
    for row in rows:
        row["model"] = row["model"].replace("twin", "<b>twin")
        store = f"{row['segment']}-{len(row['model'])}{row['model'][0]}.zarr"
        zarr.create_array(tmp_path / store, data=row["prediction"], chunks=(40, 40), zarr_format=2)
        row["prediction"] = store
    command = ["submit", "ink-ranking", "maps.csv", "--tile-size=16", "--resamples=250"]
    write_table(tmp_path, [row for row in rows if row["model"] != "good"])
    jobs(*command)
    before = set(tmp_path.glob(".jobs/results/**/*"))
    write_table(tmp_path, rows)
    jobs(*command, "--out", "bundle")

    added = [path for path in set(tmp_path.glob(".jobs/results/**/*")) - before if path.is_file()]
    stages = sorted(path.relative_to(tmp_path).parts[2] for path in added)
    assert stages == ["ink-pool", *["ink-resample"] * 3, *["ink-score"] * 2]
    page = (tmp_path / "bundle/report.html").read_text()
    assert page.count("<img") == 2 * 4 and "<b>twin" not in page

    shutil.rmtree(tmp_path / ".jobs")
    jobs("verify", "bundle", "--recompute")


def test_the_first_screen_says_first_that_the_winner_was_trained_on_the_scored_pixels(rank):
    rows = [row for row in synthetic_rows() if row["model"] != "twin"]
    rows.append(rows[1] | {"model": "absent"})  # its warning comes first in the list
    rows[0] |= {"training_mask": rows[0]["mask"]}
    answer = rank(rows).answer
    assert "clearly ahead of every other" in answer.finding
    assert answer.caveats[0].startswith("Model good on north: It was trained on")


def test_a_lead_on_a_few_tiles_is_no_firm_claim(rank):
    rows = [row for row in synthetic_rows() if row["model"] != "twin"]
    for row in rows:
        if row["model"] == "weak":
            row["prediction"] = 1 - row["prediction"]
    answer = rank(rows, tile_size=40).answer
    assert answer.finding.endswith("But its lead rests on too little evidence for a firm claim.")
    assert "it rests on 8 clusters" in answer.caveats[0]
