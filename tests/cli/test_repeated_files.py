"""A flag that is given twice must not drop an input file in silence."""

import hashlib
import pkgutil

import numpy as np
import pytest
import typer
from PIL import Image

from jobs.api.options import options_of
from jobs.api.order import job_command
from jobs.cli.main import COMMANDS
from jobs.cli.repeated_files import OUTPUT_FLAGS
from jobs.registry import JOBS
from jobs.runtime.job import find_job

INK = ["submit", "ink-validation", "--labels=labels.png", "--validation-mask=mask.png", "--resamples=250"]


def every_command():
    """The words that start each command, and its function."""
    for job in JOBS:
        yield ["submit", job], job_command(find_job(job), print)
    for name in COMMANDS.keys() - {"submit", "worker"}:
        command = pkgutil.resolve_name(f"jobs.cli.{'imports' if name == 'import' else name}:command")
        if isinstance(command, typer.Typer):
            for inner_name, inner in typer.main.get_command(command).commands.items():
                yield [name, inner_name], inner.callback
        else:
            yield [name], command


def test_every_flag_that_takes_one_input_refuses_two(jobs, tmp_path):
    """The flags are found by what --help shows, so one that lacks the type of a path is caught too."""
    (tmp_path / "a").touch()
    (tmp_path / "b").touch()
    checked = set()
    for words, function in every_command():
        app = typer.Typer(add_completion=False)
        app.command()(function)
        is_path = {option.parameter: option.is_path for option in options_of(function)}
        arguments, expected = [], []
        for parameter in typer.main.get_command(app).params:
            flag, form = parameter.opts[0], parameter.metavar or ""
            if not flag.startswith("--") or flag in OUTPUT_FLAGS:
                continue
            if form.endswith(("=FILE", "=PATH")):
                arguments += [flag, "x=a", f"{flag}=x=b"]
                expected.append(f"{flag} x")
            elif not parameter.multiple and (is_path[parameter.name] or form.startswith(("FILE", "DIR"))):
                arguments += [flag, "a", f"{flag}=b"]
                expected.append(flag)
        if expected:
            error = jobs.here(*words, *arguments, code=2).err
            assert [
                each for each in expected if f"{each} is given twice, with a and with b" not in error
            ] == []
            checked.update(expected)
    assert {
        "--prediction",
        "--protocol",
        "--model x",
        "--control x",
        "--dataset",
        "--key",
        "--config",
    } <= checked
    assert not (tmp_path / "store").exists()


@pytest.fixture
def maps(tmp_path):
    labels = np.random.default_rng(0).integers(0, 2, (32, 32)).astype("uint8") * 255
    files = {"labels": labels, "right": labels, "wrong": 255 - labels, "mask": np.full_like(labels, 255)}
    for name, pixels in files.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")


def test_one_command_for_each_file_scores_each_as_the_refusal_advises(jobs, tmp_path, maps):
    error = jobs.here(*INK, "--prediction", "right.png", "--prediction", "wrong.png", code=2).err
    assert "run the command once for each" in error
    for name, auc in (("right.png", 1), ("wrong.png", 0)):
        report = jobs.here(*INK, "--prediction", name, "--json", code=4).json()
        assert report["evaluation"]["roc_auc"] == auc
        digest = hashlib.sha256((tmp_path / name).read_bytes()).hexdigest()
        assert report["inputs"]["prediction"]["sha256"] == digest


def test_the_same_file_twice_and_other_repeats_keep_working(jobs, tmp_path, maps):
    def run_id(*flags):
        return jobs.here(*INK, *flags, "--dry-run", "--json").json()["run"]

    (tmp_path / "link.png").symlink_to("right.png")
    plain = run_id("--prediction=right.png", "--threshold=0.7")
    twice = ["--prediction=./right.png", "--prediction", tmp_path / "link.png"]
    assert run_id(*twice, "--threshold=0.2", "--threshold=0.7", "--out=one", "--out=two") == plain
    assert run_id("--prediction=right.png", "--control", "a=wrong.png", "b=mask.png") != plain

    # Text that only looks like a flag is a value, and a flag still wins over the file.
    (tmp_path / "jobs.toml").write_text("[ink-validation]\nprediction = 'wrong.png'")
    assert run_id("--prediction=right.png", "--threshold=0.7") == plain
    assert run_id("--prediction=right.png", "--split-id", "--prediction=wrong.png") != plain


def test_several_values_after_one_flag_cannot_share_a_name_either(jobs, maps):
    error = jobs.here(*INK, "--prediction=right.png", "--control", "a=wrong.png", "a=mask.png", code=2).err
    assert "--control a is given twice, with wrong.png and with mask.png" in error
