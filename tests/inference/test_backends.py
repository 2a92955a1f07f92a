"""A backend is one file, and the shards of those that release 0.1.0 had keep their keys."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from jobs.inference.machines import Machine
from jobs.inference.model import Model
from jobs.inference.stages import Batch, Loaded, infer_stage, load_stage
from jobs.runtime.shards import StagePlan
from tests.support.imported import CROPS, image
from tests.support.program import ROOT
from tests.support.studies import pixels_of


def test_the_manuals_backend_is_one_file_from_register_to_rerun(jobs, study, tmp_path_factory):
    manual = (ROOT / "docs/extending.md").read_text().partition("## Add a backend")[2]
    path = re.search(r"Save it as `(.+?)`", manual)[1]
    code = re.search(r"```python\n(.+?)```", manual, re.DOTALL)[1]
    commands = re.search(r"```sh\n(.+?)```", manual, re.DOTALL)[1].splitlines()

    checkout = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "jobs", checkout / "jobs")
    (checkout / path).write_text(code)
    np.savez(study / "model.npz", weights=np.float32([[1, 0, 0]]), biases=np.float32([0]))
    with_backend = jobs.using(PYTHONPATH=checkout)
    outputs = [with_backend.process(*shlex.split(command)[1:]).out for command in commands]

    red_over_its_mean = image(CROPS[1])[0] / 255 > 0.485
    predicted = pixels_of(study / f"report/predictions/candidate/{CROPS[1]}-r000-c000.png")
    assert (predicted == red_over_its_mean).all()
    report = json.loads((study / "report/positive-evaluation-report.json").read_text())
    assert report["results"]["candidate"]["format"] == "linear"
    stages = {stage["name"] for stage in json.loads((study / "report/run.json").read_text())["stages"]}
    assert {"load-linear", "infer-linear"} <= stages
    assert "0 of 6,144 pixels differ" in outputs[-1]

    refusal = jobs.here("submit", "positive-holdout", "--out", "again", code=2).err
    assert "format must be" in refusal and "'onnx'" in refusal and "'linear'" not in refusal


def test_finding_the_backends_loads_none_of_their_libraries():
    script = "import sys, jobs.inference.predictions; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = set(loaded.stdout.split())
    assert "jobs.inference.backends.onnx" in modules
    assert not modules & {"torch", "onnx", "onnxruntime", "transformers"}


UNET = {"architecture": "Unet", "encoder": "resnet18", "options": {"encoder_depth": 3}}
ONNX = {"format": "onnx"}


@pytest.mark.parametrize(
    ("description", "runtime", "stage", "key"),
    [
        (UNET, "2.10.0", "infer", "24b5f099fb373684933a35365f93b518f023ee4e3ee22e3f1bdf3e14fa732096"),
        (None, "2.10.0", "infer", "d0e733fedaef08e6845347bd72494e178c1bbbc45315aec10498437562053b3f"),
        (ONNX, "1.20.0", "infer-onnx", "6c1c36c4b68a37d409701dc5b896e7b437ce45c711b3829e27ddaf0ab0defd91"),
    ],
)
def test_a_batch_has_the_key_that_the_first_release_gave_it(description, runtime, stage, key):
    model = Model(checkpoint="a" * 64, description=description, threshold=0.5, size=(64, 32), batch_size=2)
    machine = Machine(backend=model.backend.name, runtime=runtime, device="cpu")
    batch = Batch(model=model, machine=machine, crops=[("frozen/images/a.png", "b" * 64)])
    plan = StagePlan.of(0, infer_stage(model.backend), [batch], scope="")
    assert (plan.stage, plan.shards[0].key) == (stage, key)
    assert load_stage(model.backend).name == stage.replace("infer", "load")
    assert Batch.model_validate(plan.shards[0].arguments) == batch


@pytest.mark.parametrize(
    ("recorded", "machine"),
    [
        ({"machine": {"device": "cuda", "torch": "2.10.0"}}, ("torch", "2.10.0", "cuda")),
        ({"runtime": "1.20.0"}, ("onnx", "1.20.0", "cpu")),
    ],
)
def test_what_the_first_release_recorded_of_a_load_is_read_and_written_alike(recorded, machine):
    recorded = recorded | {"package_versions": {"numpy": "2.0"}}
    loaded = Loaded.model_validate(recorded)
    assert (loaded.machine.backend, loaded.machine.runtime, loaded.machine.device) == machine
    assert loaded.model_dump(mode="json", exclude_unset=True) == recorded
