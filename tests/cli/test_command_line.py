import os
import re
import shlex
import subprocess
import sys

import pytest

from jobs.cli.main import COMMANDS
from jobs.registry import JOBS
from tests.support.program import WITH_TEST_HOOKS
from tests.support.servers import free_port
from tests.support.studies import Study

FREEZE = ("submit", "freeze-positive-holdout", "--dry-run")


@pytest.mark.parametrize(
    "command", [[name] for name in COMMANDS] + [["submit", job] for job in JOBS], ids=" ".join
)
def test_every_command_has_help(jobs, command):
    assert f"Usage: holdout-jobs {' '.join(command)}" in jobs.here(*command, "--help").out


def test_help_and_a_cpu_worker_import_nothing_heavy(jobs):
    jobs.using(PYTHONPATH=WITH_TEST_HOOKS, TEST_ABSENT_MODULES="torch numpy pydantic celery boto3")("--help")
    script = "import sys, worker.roles, jobs.runtime.job as j; "
    script += "[*map(j.find_job, j.JOBS)]; sys.exit('torch' in sys.modules)"
    worker = jobs.using(JOBS_BROKER=f"redis://127.0.0.1:{free_port()}/0")  # named, and never reached
    subprocess.run([sys.executable, "-c", script], env=worker.environment, check=True)


def test_options_come_from_a_file_with_paths_relative_to_it_and_flags_win(jobs, tmp_path):
    (tmp_path / "study").mkdir()
    Study(tmp_path / "study")
    from_inside = jobs.using(tmp_path / "study").here(*FREEZE, "--json").json()["run"]
    assert jobs.here(*FREEZE, "--json", "--config", "study/jobs.toml").json()["run"] == from_inside
    error = jobs.here(*FREEZE, "--config=study/jobs.toml", "--protocol=other.json", code=2).err
    assert "other.json: no such file" in error


def test_a_repeatable_flag_also_takes_several_values_at_once(jobs, tmp_path):
    Study(tmp_path)
    error = jobs.here(
        "submit", "positive-holdout", "candidates", "--review", "one.json", "two.json", code=2
    ).err
    assert "one.json: no such file" in error and "two.json: no such file" in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[positive-holdot]", "Did you mean 'positive-holdout'?"),
        ("protocol = 'a'", "must stand in a job's table"),
        (
            "[freeze-positive-holdout]\nreviews = ['a']",
            "there is no option 'reviews'. Did you mean 'review'?",
        ),
        ("[freeze-positive-holdout]\nprotocol = ['a', 'b']", "protocol: must be a single value"),
        ("[freeze-positive-holdout\n", "not valid TOML"),
    ],
)
def test_a_fault_in_jobs_toml_is_named(jobs, tmp_path, text, message):
    (tmp_path / "jobs.toml").write_text(text)
    assert message in jobs.here(*FREEZE, code=2).err


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"JOBS_LEASE_SECONDS": "soon"}, ["status"], "JOBS_LEASE_SECONDS"),
        ({"JOBS_BROKER": "amqp://user:secret@127.0.0.1"}, ["status"], "JOBS_BROKER"),
        ({"JOBS_STORE": "gs://bucket"}, ["status"], "JOBS_STORE"),
        ({}, ["status", "../x"], "is not a run id"),
        ({}, ["fetch", "abcd", "out"], "has no run abcd"),
        ({}, ["verify", "nowhere"], "neither a bundle's folder nor a run's id"),
        ({}, ["verify", "--all"], "There is no store"),
        ({}, ["demo", "bootsrap"], "Did you mean 'bootstrap'?"),
    ],
)
def test_bad_usage_exits_2(jobs, settings, arguments, message):
    error = jobs.using(**settings).here(*arguments, code=2).err
    assert message in error and "secret" not in error


def test_a_hint_works_as_pasted_into_bash_with_nothing_on_the_path(jobs, tmp_path):
    bare = jobs.using(PATH=os.defpath)
    hint = re.search("`(.+)`", bare("status", "abcd", code=2).err)[1]
    assert shlex.split(hint)[-1] == "status"
    done = subprocess.run(
        ["bash", "-c", hint], env=bare.environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert "has no runs" in done.stdout


def test_without_the_inference_extra_the_job_names_it(jobs, tmp_path):
    Study(tmp_path)
    slim = jobs.using(PYTHONPATH=WITH_TEST_HOOKS, TEST_ABSENT_MODULES="torch")
    assert "`inference` extra" in slim("submit", "positive-holdout", code=2).err
