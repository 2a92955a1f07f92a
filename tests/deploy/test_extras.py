"""Without an extra, a command names the one that it needs."""

import json
import re
import shutil
import sys
import tomllib
import zipfile

import pytest

from services.extras import MODULES
from tests.support.imported import PLAIN, REGISTER, imported_study
from tests.support.networks import save_graph
from tests.support.program import ROOT

TRUST = "--trust-model"
FOR_DEVELOPERS = {"dev", "benchmarks"}


@pytest.fixture
def without(monkeypatch):
    def remove(extra):
        for module in MODULES[extra]:
            monkeypatch.setitem(sys.modules, module, None)  # as if it were not installed

    return remove


@pytest.fixture
def study(tmp_path, tmp_path_factory):
    return shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), tmp_path, dirs_exist_ok=True)


def names(extra, error):
    return f"`{extra}` extra" in error and f"pip install 'holdout-jobs[{extra}]'" in error


def test_each_extra_installs_the_modules_that_are_asked_for():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras.keys() - FOR_DEVELOPERS == MODULES.keys()
    for extra, modules in MODULES.items():
        required = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in extras[extra]}
        assert set(modules) <= required, extra


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("video", "rate render --manifest manifest.csv --videos videos.csv --out clips"),
        ("rating", "rate serve --study study.toml --manifest manifest.csv --clips clips"),
        ("rating", "demo rating"),
        ("inference", "demo"),
        ("inference", "doctor --device cpu"),
        ("onnx", "demo map"),
        ("onnx", "demo area"),
    ],
)
def test_a_command_names_its_extra(jobs, without, extra, command):
    without(extra)
    assert names(extra, jobs.here(*command.split(), code=2).err)


def save_archive(path, member):
    """Enough to be known for its kind. Without torch, nothing reads further."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"model/{member}", "")


def save_transformers_folder(path):
    path.mkdir()
    (path / "config.json").write_text(json.dumps({"model_type": "segformer"}))
    (path / "model.safetensors").write_bytes(b"weights")


@pytest.mark.parametrize(
    ("extra", "name", "save", "flags"),
    [
        ("inference", "weights.pt", lambda path: save_archive(path, "data.pkl"), ()),
        ("inference", "script.pt", lambda path: save_archive(path, "constants.pkl"), (*PLAIN, TRUST)),
        ("inference", "program.pt2", lambda path: save_archive(path, "archive_format"), (*PLAIN, TRUST)),
        ("onnx", "model.onnx", save_graph, (*PLAIN, "--onnx-output=logits")),
        ("transformers", "segformer", save_transformers_folder, PLAIN),
    ],
)
def test_each_kind_of_model_names_its_extra(jobs, study, without, extra, name, save, flags):
    save(study / name)
    without(extra)
    jobs.here(*REGISTER, f"--model=m={name}", *flags)  # a cluster's workers may have what this machine lacks
    trust = [flag for flag in flags if flag == TRUST]
    assert names(extra, jobs.here("submit", "positive-holdout", *trust, code=2).err)
