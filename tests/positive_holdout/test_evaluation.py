import hashlib
import json
import re
import shutil

import numpy as np
import pytest
import safetensors.torch
import segmentation_models_pytorch as smp
import torch
from PIL import Image

from jobs.demo.positive_holdout import SMALL_UNET
from jobs.positive_holdout import plan
from tests.support.program import Program, clean_environment, result_files
from tests.support.studies import DEFERRED, Study, opened_files, trained_checkpoints

REPORT = "positive-evaluation-report.json"
RECALL = "pixel_recall_on_consensus_pv"


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    """A study whose combined job has run into `out`."""
    folder = tmp_path_factory.mktemp("study")
    Study(folder, trained=True)
    Program(folder, clean_environment(JOBS_STORE="store"))("submit", "positive-holdout", "--out", "out")
    return folder


@pytest.fixture
def copy(evaluated, tmp_path):
    """That study and its store, for a test to change."""
    shutil.copytree(evaluated, tmp_path, dirs_exist_ok=True)
    return Study(tmp_path)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_predictions_and_counts_agree_with_plain_pytorch(evaluated):
    out = evaluated / "out"
    report, samples = json.loads((out / REPORT).read_text()), json.loads((out / "samples.json").read_text())
    assert (report["samples"], report["deferred_samples"]) == (8, 1)
    for role in ("reference", "candidate"):
        network = smp.Unet(SMALL_UNET.encoder, encoder_weights=None, **SMALL_UNET.options).eval()
        network.load_state_dict(safetensors.torch.load(trained_checkpoints()[role]))
        hits = positives = 0
        for sample in samples:
            image = (
                pixels(out / f"frozen/images/{sample['id']}.png") / 255 - SMALL_UNET.mean
            ) / SMALL_UNET.std
            with torch.no_grad():
                logits = network(torch.tensor(image, dtype=torch.float32).permute(2, 0, 1)[None])[
                    0, 0
                ].numpy()
            prediction, mask = (
                pixels(out / sample[role]["prediction"]),
                pixels(out / f"frozen/masks/{sample['id']}.png"),
            )
            assert ((prediction == (logits >= 0)) | (abs(logits) < 1e-3)).all()
            assert sample[role]["false_positive_pixels"] == prediction[mask == 0].sum()
            hits, positives = hits + int(prediction[mask == 1].sum()), positives + int((mask == 1).sum())
        assert hits > 0
        assert report["results"][role]["totals"][RECALL] == hits / positives
        assert report["intervals"]["results"][role][RECALL]["estimate"] == hits / positives
    assert report["intervals"]["delta"][RECALL]["estimate"] == pytest.approx(report["delta"][RECALL])
    assert report["samples_sha256"] == hashlib.sha256((out / "samples.json").read_bytes()).hexdigest()
    assert not re.search(
        "precision|dice|iou\\b", (out / REPORT).read_text() + (out / "samples.json").read_text(), re.I
    )


def test_the_first_screen_gives_the_false_alarms_beside_a_recall(evaluated):
    totals = json.loads((evaluated / "out" / REPORT).read_text())["results"]["candidate"]["totals"]
    share = totals["background_pixel_false_positive_rate"]
    assert (
        f"“candidate” wrongly marks {share:.1%} (95% interval" in (evaluated / "out/report.html").read_text()
    )


def test_the_page_names_the_form_in_which_each_network_ran(evaluated):
    page = (evaluated / "out/report.html").read_text()
    assert "reference ran in the tuned form." in page and "candidate ran in the tuned form." in page


def test_the_page_is_self_contained_with_the_worst_crop_first(evaluated):
    page = (evaluated / "out/report.html").read_text()
    samples = json.loads((evaluated / "out/samples.json").read_text())
    recall = {sample["id"]: sample["candidate"][RECALL] for sample in samples}
    order = [recall[crop] for crop in re.findall(r'aria-label="The crop (.+?)"', page)]
    assert len(order) == 8 and order == sorted(order)
    assert "Deferred by script-b." in page and "Every candidate is selected." in page
    assert not re.search(r"""(src=|href=|url\()["']?(?!["']?(data:|#))""", page)


def test_past_the_limit_crops_are_listed_and_not_drawn(jobs, copy, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "store/commits")
    shutil.rmtree(tmp_path / "store/runs")
    monkeypatch.setattr(plan, "CROPS_DRAWN", 3)
    jobs.here("submit", "positive-holdout", "--out", "again", "--workers", "1")
    page = (tmp_path / "again/report.html").read_text()
    assert page.count('aria-label="The crop') == 3 and "The other 5 crops" in page
    assert result_files(tmp_path / "again") == result_files(tmp_path / "out")


def test_running_it_again_computes_nothing(jobs, copy, tmp_path):
    done = jobs.here("submit", "positive-holdout", "--out", "out", "--json")
    assert "nothing is computed" in done.err
    assert done.out == (tmp_path / "out" / REPORT).read_text()


def test_an_evaluation_opens_no_deferred_crop_and_matches_the_combined_job(jobs, copy, tmp_path):
    (tmp_path / "jobs.toml").unlink()
    models = "models/reference.safetensors", "models/candidate.safetensors"
    with opened_files() as paths:
        afresh = jobs.using(JOBS_STORE=tmp_path / "other")
        afresh.here("submit", "evaluate-positive-holdout", "out/frozen", *models, "alone")
    opened = "\n".join(paths)
    digest = hashlib.sha256((tmp_path / f"out/frozen/images/{DEFERRED}.png").read_bytes()).hexdigest()
    assert "frozen/images/south-02-1.png" in opened
    assert DEFERRED not in opened and digest not in opened
    for name in (REPORT, "samples.json"):
        assert (tmp_path / "alone" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


def test_a_protocol_that_adds_a_model_infers_only_that_one(jobs, copy, tmp_path):
    (tmp_path / "third").write_bytes(trained_checkpoints()["third"])
    with copy.edit("protocol.json") as protocol:
        protocol["checkpoint_sha256"]["third"] = hashlib.sha256(trained_checkpoints()["third"]).hexdigest()
        protocol["models"]["third"] = protocol["models"]["candidate"]
    models = [f"--model={role}=models/{role}.safetensors" for role in ("reference", "candidate")]
    command = "submit", "positive-holdout", *models, "--model=third=third", "--json"
    forecast = {
        each["stage"]: (each["shards"], each["cached"])
        for each in jobs.here(*command, "--dry-run").json()["stages"]
    }
    assert (forecast["freeze"], forecast["infer"]) == ((9, 9), (12, 8))
    done = jobs(*command)
    assert "infer: 12 of 12 shards, 8 of them cached" in done.err
    totals = {role: result["totals"][RECALL] for role, result in done.json()["results"].items()}
    assert done.json()["differences"]["third"][RECALL] == totals["third"] - totals["reference"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("provenance/protocol.json", '"threshold": 0.5', '"threshold": 0.4', "protocol.json: its SHA-256"),
        ("provenance/review-b.json", '"defer"', '"approve-positive"', "review-b.json: its SHA-256"),
        ("manifest.jsonl", '"unassigned"', '"test"', "its fingerprint"),
        (
            "provenance/positive-holdout-freeze.json",
            '"eligible": true',
            '"eligible": false',
            "reviewed_evaluation_ids",
        ),
        ("masks/south-01-1.png", "IEND", "IENd", "south-01-1.png: its SHA-256"),
    ],
)
def test_an_edited_frozen_snapshot_is_refused(jobs, copy, tmp_path, name, old, new, message):
    path = tmp_path / "out/frozen" / name
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))
    assert message in jobs.here("submit", "evaluate-positive-holdout", "out/frozen", code=3).err


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_cuda_where_there_is_none_is_a_clear_error(cluster, copy, tmp_path):
    error = cluster("submit", "positive-holdout", "--device", "cuda", "--out", "cuda", code=2).err
    assert "finds no CUDA device" in error and not (tmp_path / "cuda").exists()


def test_celery_workers_publish_the_same_bytes_as_the_local_pool(cluster, copy, tmp_path):
    cluster("submit", "positive-holdout", "--out", "remote")
    assert result_files(tmp_path / "remote") == result_files(tmp_path / "out")


def test_a_crop_cannot_be_dropped_from_a_frozen_snapshot(jobs, copy, tmp_path):
    manifest = tmp_path / "out/frozen/manifest.jsonl"
    first, *rest = manifest.read_text().splitlines()
    dropped = json.loads(first) | {"split": "unassigned", "annotation_status": "unreviewed"}
    manifest.write_text("\n".join([json.dumps(dropped), *rest]))
    with copy.edit("out/frozen/provenance/positive-holdout-freeze.json") as freeze:
        freeze["decisions"][0]["eligible"] = False
        freeze["reviewed_evaluation_ids"].pop(0)
        freeze["dataset_fingerprint"] = copy.fingerprint("out/frozen")
    command = "submit", "evaluate-positive-holdout", "--dry-run"
    assert "SHA256SUMS pins" in jobs.here(*command, "out", code=3).err
    assert "its reviews make it eligible" in jobs.here(*command, "out/frozen", code=3).err


def test_a_frozen_mask_must_be_what_its_reviews_give(jobs, copy):
    with copy.edit("out/frozen/provenance/review-a.json") as review:
        review["samples"][0]["background_polygons"] = []
    with copy.edit("out/frozen/provenance/positive-holdout-freeze.json") as freeze:
        del freeze["review_sha256"]
    error = jobs.here("submit", "evaluate-positive-holdout", "out/frozen", "--dry-run", code=3).err
    assert "pixels of its mask differ" in error


@pytest.mark.parametrize("folder", ["acquisition", "references"])
def test_an_evaluation_needs_the_evidence_that_is_pinned(jobs, copy, tmp_path, folder):
    shutil.rmtree(tmp_path / "out/frozen/provenance" / folder)
    assert folder in jobs.here("submit", "evaluate-positive-holdout", "out/frozen", code=3).err


def test_spellings_of_a_group_are_one_cluster_and_candidate_is_never_the_baseline(jobs, copy):
    with copy.edit_manifest("candidates") as records:
        records[0]["spatial_group"] = "SOUTH-01 "
    with copy.edit("protocol.json") as protocol:
        for key in ("checkpoint_sha256", "models"):
            protocol[key]["old"] = protocol[key].pop("reference")
    models = "--model=old=models/reference.safetensors", "--model=candidate=models/candidate.safetensors"
    report = jobs.here("submit", "positive-holdout", *models, "--json", "--workers", "1").json()
    assert report["baseline"] == "old" and report["intervals"]["delta"][RECALL]["clusters"] == 3
