"""Models that are code: TorchScript, exported programs and the user's own function."""

import json
import warnings

import numpy as np
import pytest
import torch

from tests.support.imported import (
    PLAIN,
    REGISTER,
    image,
    in_tile,
    marked_by_red,
    plain_count,
    published_count,
)
from tests.support.program import Program, result_files
from tests.support.rig import Rig
from tests.support.servers import wait_until

SUBMIT = "submit", "positive-holdout"
FUNCTION = """
from pathlib import Path
import numpy as np

Path({witness!r}).touch()
BIAS = np.load("weights/bias.npy")

def segment(batch):
    from network import BAND
    return batch[:, BAND] + BIAS
"""


class Red(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = torch.nn.Dropout()

    def forward(self, batch):
        red = self.dropout(batch[:, :1])
        return {"label": red.mean(dim=(2, 3)), "out": torch.cat([0 * red, red - 0.5], dim=1)}


def save_function(study, folder, band):
    (study / folder / "weights").mkdir(parents=True)
    (study / folder / "model.py").write_text(FUNCTION.format(witness=str(study / "ran")))
    (study / folder / "network.py").write_text(f"BAND = {band}")
    with (study / folder / "weights/bias.npy").open("wb") as stream:
        np.save(stream, np.float32(-0.5))
    files = [f"--model-file={folder}={folder}/{name}" for name in ("network.py", "weights/bias.npy")]
    return f"--model={folder}={folder}/model.py:segment", *files


def save_exported(path, module):
    with warnings.catch_warnings(action="ignore"):
        torch.export.save(torch.export.export(module, (torch.ones(3, 3, 32, 32),)), path)


def test_each_kind_runs_only_when_it_is_trusted(jobs, study):
    with warnings.catch_warnings(action="ignore"):
        torch.jit.save(torch.jit.script(Red()), study / "script.pt")  # still in training mode
    save_exported(study / "program.pt2", Red().eval())
    functions = *save_function(study, "red", band=0), *save_function(study, "green", band=1)
    register = *REGISTER, "--model=script=script.pt", "--model=program=program.pt2", *functions, *PLAIN
    ran = study / "ran"

    assert jobs.here(*register, code=2).err.count("give --trust-model") == 4 and not ran.exists()
    assert "positive-holdout --trust-model" in jobs.here(*register, "--resamples=20", "--trust-model").out
    ran.unlink()
    assert jobs.here(*SUBMIT, code=2).err.count("give --trust-model") == 4
    options = (study / "jobs.toml").read_text()
    (study / "theirs.toml").write_text(
        options.replace("[positive-holdout]", "[positive-holdout]\ntrust-model=true")
    )
    assert "a file cannot give your trust" in jobs.here(*SUBMIT, "--config=theirs.toml", code=2).err
    assert not ran.exists()

    jobs.here(*SUBMIT, "--trust-model", "--out=out")
    report = json.loads((study / "out/positive-evaluation-report.json").read_text())
    for role in ("script", "program", "red"):
        assert published_count(report, role) == plain_count(marked_by_red), role
    assert published_count(report, "green") == plain_count(lambda crop: in_tile(crop, image(crop)[1] > 127))

    ran.unlink()
    jobs.process("verify", "out", "--recompute")
    assert "add --trust-model" in jobs.process("verify", "out", "--rerun", "--inputs=.", code=2).err
    assert not ran.exists()
    assert (
        "0 of 24,576 pixels differ"
        in jobs.here("verify", "out", "--rerun", "--inputs=.", "--trust-model").out
    )


def test_a_function_sees_only_the_files_that_are_pinned(jobs, study):
    model, network, _ = save_function(study, "red", band=0)
    (study / "red/weights").rename(study / "weights")  # where the user's own working folder has it
    refusal = jobs.here(*REGISTER, model, network, "--trust-model", code=2).err
    assert "weights/bias.npy" in refusal and "with --model-file" in refusal


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def predicts(batch): ...", "defines no function 'predict'. Did you mean 'predicts'?"),
        ("def predict(batch): return batch[:, :1] - batch.mean()", "may be in training mode"),
        ("def predict(batch): return batch[:, :1, ::2, ::2]", "gives the shape (1, 16, 16)"),
        ("def predict(batch): return batch[:, 0], batch[:, 1]", "as in --output-name 0"),
        ("def predict(batch): return batch[:, 7]", "index 7 is out of bounds"),
        ("def predict(:", "importing it raised SyntaxError"),
    ],
)
def test_a_function_that_cannot_be_scored_is_refused_at_register(jobs, study, code, message):
    (study / "model.py").write_text(code)
    assert message in jobs.here(*REGISTER, "--model=m=model.py", "--trust-model", code=2).err


def test_a_program_that_was_exported_in_training_mode_is_refused(jobs, study):
    save_exported(study / "m.pt2", Red())
    assert "model.eval()" in jobs.here(*REGISTER, "--model=m=m.pt2", "--trust-model", code=2).err


def test_a_worker_runs_code_only_if_it_allows_that(jobs, study, require_program):
    require_program("redis-server")
    jobs.here(*REGISTER, *save_function(study, "red", band=0), *PLAIN, "--resamples=20", "--trust-model")
    jobs.here(*SUBMIT, "--trust-model", "--out=local")
    (study / "ran").unlink()

    (study / "rig").mkdir()
    with Rig(study / "rig", s3=False) as rig:
        for role in ("cpu", "reduce"):
            rig.launch(role, "--concurrency=1")
        wary = rig.launch("gpu", "--concurrency=1")
        client = rig.jobs.start(*SUBMIT, f"--config={study}/jobs.toml", "--trust-model", "--out=remote")
        with client:
            try:
                wait_until(lambda: wary.events("handed_back"), "the worker's refusal")
                assert "JOBS_ALLOW_MODEL_CODE=1" in str(wary.events("handed_back"))
                assert not (study / "ran").exists()
                wary.kill()
                rig.launch("gpu", "--concurrency=1", JOBS_ALLOW_MODEL_CODE=1)
                Program.finish(client)
            finally:
                client.kill()
    assert result_files(study / "rig/remote") == result_files(study / "local")
