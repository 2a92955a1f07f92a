import base64
import hashlib
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from services.digests import digest_json
from tests.support.forgery import forge_document
from tests.support.program import result_files

FILES = [
    *("submit", "ink-validation", "--prediction", "./maps/prediction.tif", "--labels", "maps/labels.png"),
    *("--validation-mask", "maps/mask.npy", "--control", "<b>100%/..=maps/control.tif", "--resamples", "500"),
]
DECLARED = ["--held-out", "--training-overlap", "none", "--label-ancestry", "independent"]


@pytest.fixture(autouse=True)
def maps(tmp_path, scene):
    prediction, labels, noise = scene
    folder = tmp_path / "maps"
    folder.mkdir()
    Image.fromarray(prediction).save(folder / "prediction.tif")
    Image.fromarray(noise / np.float32(255)).save(folder / "control.tif")
    Image.fromarray(labels).save(folder / "labels.png")
    np.save(folder / "mask.npy", np.ones_like(labels))
    return folder


def test_every_flag_of_the_established_command_gives_the_established_layout(jobs, maps, scene):
    Image.fromarray(scene[2]).save(maps / "control.tif")
    flags = f"""--prediction-scale uint8 --label-scale uint8 --label-threshold 0.5 --mask-rule positive
        --threshold 0.5 --split-id fold-3 --ground-truth-source-url https://example.org/labels
        --label-source-sha256 {"a" * 64} --model-checkpoint-sha256 {"B" * 64} --model-window 17x8x8
        --out submission/ink.json"""
    command = [*FILES, *DECLARED, *flags.split()]
    assert "Evidence gate: met" in jobs.here(*command).out
    path = jobs.folder / "submission" / "ink.json"
    report = json.loads(path.read_bytes())
    assert (report["schema_version"], report["tool"], report["readiness_reasons"]) == (2, "holdout-jobs", [])
    assert report["split"] == {
        "id": "fold-3",
        "held_out": True,
        "training_overlap": "none",
        "known_ground_truth": True,
        "ground_truth_source_url": "https://example.org/labels",
        "label_ancestry": "independent",
        "label_source_sha256": "a" * 64,
        "holdout_level": None,
    }
    assert report["model"] == {"checkpoint_sha256": "b" * 64, "window_voxels_zyx": [17, 8, 8]}

    def entry(typed, conversions=(), codes=(), **rules):
        sha256 = hashlib.sha256((jobs.folder / typed).read_bytes()).hexdigest()
        read = {"shape": [48, 64], "conversions": [*conversions], "conversion_codes": [*codes]}
        nodata = {"stated": None, "pixels": 0, "unscored_pixels": 0}
        return {"path": typed, "sha256": sha256, "nodata": nodata, **read, **rules}

    assert report["inputs"] == {
        "prediction": entry("./maps/prediction.tif", source_scale="uint8"),
        "labels": entry(
            "maps/labels.png",
            ["1-bit grey stretched to 0..255"],
            [{"code": "map-stretched", "values": {"bits": 1, "white": 255}}],
            source_scale="uint8",
            binarization_threshold=0.5,
            binarization_comparison=">",
        ),
        "validation_mask": entry("maps/mask.npy", source_rule="positive", binarization_comparison="> 0"),
        "controls": {"<b>100%/..": entry("maps/control.tif", source_scale="uint8")},
    }

    path.write_text("an earlier report")
    assert jobs.here(*command, "--format", "json").json() == report == json.loads(path.read_bytes())
    assert jobs.here(*command, "--json").json() == report
    assert list(path.parent.iterdir()) == [path]


def test_a_missed_gate_is_published_with_its_page_and_exit_code_4(jobs, scene):
    done = jobs.here(*FILES, "--holdout-level", "cross-scroll", "--out", "out", "--format", "github", code=4)
    notice, *errors = done.out.splitlines()
    assert notice.startswith("::notice title=Ink validation::") and "<b>100%25/.." in notice
    assert len(errors) == 3 and all(each.startswith("::error ") for each in errors)
    jobs.here("verify", "out")

    report = json.loads((jobs.folder / "out" / "ink-validation.json").read_bytes())
    assert report["inputs"]["prediction"]["path"] is None
    page = (jobs.folder / "out" / "report.html").read_text()
    for words in (*report["readiness_reasons"], "cross-scroll", "&lt;b&gt;100%", "ROC curves", "Calibration"):
        assert words in page
    assert "<b>" not in page
    encoded = re.findall('png;base64,([^"]+)', page)
    pictures = [np.array(Image.open(io.BytesIO(base64.b64decode(each)))) for each in encoded]
    prediction, labels, _ = scene
    np.testing.assert_array_equal(pictures[0], labels)
    np.testing.assert_array_equal(pictures[1], prediction)

    # Stripes lie only on missed ink, and dots only on false positives.
    errors = pictures[2]
    stripe, dot = 5, 6
    assert (errors == stripe).any() and (errors == dot).any()
    errors[errors == stripe] = 2
    errors[errors == dot] = 1
    np.testing.assert_array_equal(errors, 2 * labels + (prediction >= 128))
    assert len(pictures) == 5


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_fault_that_a_shard_finds_names_the_users_file_and_keeps_an_earlier_report(jobs, maps, flags):
    Image.fromarray(np.full((48, 64), -3, np.float32)).save(maps / "control.tif")
    (jobs.folder / "ink.json").write_text("an earlier report")
    done = jobs.here(*FILES, "--out", "ink.json", *flags, code=2)
    assert "maps/control.tif, row 0, column 0: -3.0 is outside [0, 1]" in done.err
    assert (jobs.folder / "ink.json").read_text() == "an earlier report"


@pytest.mark.parametrize("out", ["folder.json", "maps/labels.png/ink.json"])
def test_a_report_that_could_not_be_written_is_refused_before_the_run(jobs, out):
    (jobs.folder / "folder.json").mkdir()
    assert "Choose another" in jobs.here(*FILES, "--out", out, code=2).err
    assert not (jobs.folder / "store").exists()


def test_paths_in_a_config_file_are_relative_to_it(jobs, maps):
    (maps / "jobs.toml").write_text(
        '[ink-validation]\nprediction = "prediction.tif"\nlabels = "labels.png"\n'
        'validation-mask = "mask.npy"\ntraining-mask = "labels.png"\ncontrol = { off = "control.tif" }\n'
    )
    stages = jobs.here("submit", "ink-validation", "--config", "maps/jobs.toml", "--dry-run", "--json").json()
    assert {each["stage"]: each["shards"] for each in stages["stages"]}["ink-score"] == 2


def test_what_the_user_says_of_the_files_is_in_the_bundle_and_recomputes(jobs, maps, scene):
    prediction, labels, _ = scene
    scores = np.pad(prediction / np.float32(255), (0, 5))
    scores[:4] = np.nan
    Image.fromarray(scores).save(maps / "prediction.tif")
    Image.fromarray(np.dstack([0 * prediction, labels * np.uint8(255)])).save(maps / "labels.png")
    flags = "--nodata prediction=nan --paint-in-alpha labels --mask-threshold 0.5 --align top-left --out out"

    assert "no data at 256 pixels" in jobs(*FILES, *DECLARED, *flags.split(), "--tile-size=8").out

    assert "Another 256 pixels" in (jobs.folder / "out" / "report.html").read_text()
    jobs("verify", "out", "--recompute")

    bundle = jobs.folder / "out"
    forge_document(bundle, "run.json", lambda run: run["spec"]["parameters"]["plain"].append("prediction"))
    forge_document(bundle, "run.json", lambda run: run.update(run=digest_json(run["spec"])))
    assert "the run records neither" in jobs("verify", "out", "--recompute", code=3).err


def test_the_demo_meets_the_gate_and_beats_its_controls(jobs):
    jobs("demo", "ink-validation", "--out", "demo")
    report = json.loads((jobs.folder / "demo" / "results" / "ink-validation.json").read_bytes())
    verdicts = [
        each["primary_minus_control"]["roc_auc"]["verdict"] for each in report["intervals"]["controls"]
    ]
    assert report["prize_evidence_ready"] and verdicts == ["above"] * 3


def test_celery_workers_give_the_bytes_of_the_local_pool(jobs, cluster, maps, scene):
    np.save(maps / "training.npy", np.zeros_like(scene[1]))
    command = [*FILES, *DECLARED, "--model-window", "1x8x8", "--training-mask", "maps/training.npy"]
    jobs.here(*command, "--out", "local")
    cluster(*command, "--out", "celery")
    local = result_files(jobs.folder / "local")
    assert "ink-validation.json" in local and local == result_files(cluster.folder / "celery")


def test_a_second_threshold_is_an_earlier_look_although_the_labels_were_saved_again(jobs, maps, scene):
    jobs.here(*FILES, *DECLARED, "--threshold=0.4")
    Image.fromarray(scene[1]).save(maps / "labels.png", compress_level=0)
    jobs.here(*FILES, *DECLARED, "--out=second")
    (look,) = json.loads((jobs.folder / "second/run.json").read_text())["history"]["earlier_looks"]
    assert look["shared"] == {"predictions": 1} and look["differences"]["threshold"] == "0.4"


def test_the_job_loads_no_torch():
    code = "import sys, jobs.ink_validation.plan, jobs.formats.maps.image; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
