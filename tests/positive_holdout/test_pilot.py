"""Real orthophotos, against figures from an independent script."""

import json
import shutil
from contextlib import ExitStack

import pytest

from jobs import submit
from tests.support.program import Program, clean_environment, result_files
from tests.support.servers import Redis, Worker


def command(pilot):
    return [
        *("submit", "positive-holdout", pilot / "candidates", "--prior", pilot / "negative-holdout"),
        *("--exclude", pilot / "training", "--protocol", pilot / "protocol.json"),
        *("--review", pilot / "review-a.json", "--review", pilot / "review-b.json"),
        *(f"--model={role}={pilot}/models/{role}.safetensors" for role in ("reference", "candidate")),
    ]


@pytest.fixture(scope="module")
def out(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pilot")
    Program(folder, clean_environment())(
        *command(shared_data / "pv-pilot"), "--out", "out", "--device", "cpu"
    )
    return folder / "out"


@pytest.fixture
def pilot(shared_data, tmp_path):
    return shutil.copytree(shared_data / "pv-pilot", tmp_path / "pilot", copy_function=shutil.copyfile)


def test_the_pilot_is_reproduced(shared_data, out):
    expected = json.loads((shared_data / "pv-pilot/expected.json").read_text())
    decisions = json.loads((out / "frozen/provenance/positive-holdout-freeze.json").read_text())["decisions"]
    for found, wanted in zip(decisions, expected["freeze"], strict=True):
        assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=0.0051)

    samples = {sample["id"]: sample for sample in json.loads((out / "samples.json").read_text())}
    results = json.loads((out / "positive-evaluation-report.json").read_text())["results"]
    assert samples.keys() == expected["samples"].keys()
    for role in ("reference", "candidate"):
        pairs = [(samples[crop][role], wanted[role]) for crop, wanted in expected["samples"].items()]
        for found, wanted in [*pairs, (results[role]["totals"], expected["totals"][role])]:
            slack = wanted.pop("borderline_pixels")
            for key, value in wanted.items():
                tolerance = slack if isinstance(value, int) else slack / found["supervised_positive_pixels"]
                assert abs(found[key] - value) <= tolerance, (role, key)


def test_python_gives_the_commands_run(shared_data, out):
    pilot = shared_data / "pv-pilot"
    done = submit(
        "positive-holdout",
        candidates=pilot / "candidates",
        prior=pilot / "negative-holdout",
        exclude=pilot / "training",
        protocol=pilot / "protocol.json",
        review=[pilot / "review-a.json", pilot / "review-b.json"],
        model={role: pilot / f"models/{role}.safetensors" for role in ("reference", "candidate")},
        device="cpu",
        store=out.parent / ".jobs",
    )
    assert done.run == json.loads((out / "run.json").read_text())["run"]
    assert done.report == json.loads((out / "positive-evaluation-report.json").read_text())


def test_workers_that_start_after_the_inputs_are_gone_give_the_same_bytes(
    out, pilot, minio, require_program, tmp_path
):
    require_program("redis-server")
    with ExitStack() as stack:
        redis = Redis(tmp_path / "redis")
        stack.callback(redis.kill)
        jobs = Program(tmp_path, clean_environment(**redis.start().settings(), **minio.settings()))
        run = jobs(*command(pilot), "--device", "cpu", "--detach").out.strip()
        pilot.rename(tmp_path / "out-of-sight")
        for role in ("gpu", "cpu", "reduce"):
            stack.callback(Worker(role, tmp_path / role, jobs.environment, "--concurrency=1").launch().kill)
        jobs("status", run, "--wait")
        jobs("fetch", run, "fetched")
        assert len(Worker("gpu", tmp_path / "gpu", None).events("model_loaded")) == 2
    assert result_files(tmp_path / "fetched") == result_files(out)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("training/provenance/samples.jsonl", "11.2163287", "12.2163287", "samples.jsonl: its SHA-256"),
        ("candidates/provenance/protocol.json", "5045", "1045", "protocol.json: its SHA-256"),
        ("candidates/candidate-report.json", '"0366', '"1366', "candidate-report.json: dataset_fingerprint"),
    ],
)
def test_edited_acquisition_evidence_exits_3(jobs, pilot, name, old, new, message):
    (pilot / name).write_text((pilot / name).read_text().replace(old, new))
    assert message in jobs.here(*command(pilot), code=3).err
