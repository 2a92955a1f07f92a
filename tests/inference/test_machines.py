"""A GPU whose driver torch cannot use, with a stand-in for torch.cuda; and ONNX Runtime's telemetry."""

import subprocess
import sys
import warnings

import pytest
import torch

from jobs.inference.pytorch.devices import cuda_fault
from tests.support.program import clean_environment
from tests.support.studies import Study

TOO_OLD = "The NVIDIA driver on your system is too old (found version 11040)."


def pretend(monkeypatch, error, gpus, warns=False):
    def is_available():
        if warns:
            warnings.warn(f"CUDA initialization: {error}", stacklevel=1)
        return False

    def fail(*_):
        raise RuntimeError(error)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "init", fail)
    monkeypatch.setattr(torch.cuda, "get_device_name", fail)


@pytest.mark.parametrize(
    ("error", "gpus", "warns"),
    [(TOO_OLD, 0, True), (TOO_OLD, 0, False), ("Error 803: unsupported display driver", 1, False)],
)
def test_a_driver_that_does_not_fit_is_named_unless_the_gpus_are_hidden(monkeypatch, error, gpus, warns):
    pretend(monkeypatch, error, gpus, warns)
    assert error in cuda_fault()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert cuda_fault() is None


def test_a_machine_with_no_gpu_has_no_fault(monkeypatch):
    pretend(monkeypatch, "Found no NVIDIA driver on your system.", gpus=0)
    assert cuda_fault() is None


def test_the_cpu_never_stands_in_for_such_a_gpu_quietly(jobs, tmp_path, monkeypatch):
    Study(tmp_path / "study", trained=True)
    pretend(monkeypatch, TOO_OLD, gpus=1)
    jobs.environment.pop("CUDA_VISIBLE_DEVICES", None)
    submit = "submit", "positive-holdout", "--config", "study/jobs.toml"

    findings = {each["check"]: each for each in jobs.here("doctor", "--json").json()}
    assert findings["GPU"]["state"] == "warning" and TOO_OLD in findings["GPU"]["detail"]
    assert TOO_OLD in jobs.here(*submit, "--device=cuda", code=2).err
    assert "driver is too old" in jobs.here(*submit, "--out=auto").out
    assert "driver" not in jobs.here(*submit, "--device=cpu", "--out=cpu").out
    jobs.here("verify", "auto", "--recompute")


WATCHING = """
import os, sys
from jobs.inference.backends.onnx import BACKEND

class Watcher:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"])  # without it, the library is never loaded

sys.meta_path.insert(0, Watcher())
BACKEND.runtime()
print(os.environ.get("ORT_DISABLE_TELEMETRY"))
"""


def test_telemetry_is_off_as_onnx_runtime_loads_and_the_environment_is_left_alone(tmp_path):
    environment = clean_environment(XDG_CACHE_HOME=tmp_path)
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    done = subprocess.run([sys.executable, "-c", WATCHING], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "None"], done.stderr
    assert not list(tmp_path.iterdir())  # with telemetry, it keeps an id of the device there
