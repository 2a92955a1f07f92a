"""The documented first use of compose.yaml, with processes in place of containers."""

import base64
import urllib.request

import pytest

from services.broker import QUEUES
from tests.support.containers import Containers
from tests.support.studies import Study


@pytest.fixture
def containers(compose, compose_folder, require_program, tmp_path):
    require_program("redis-server")
    require_program("minio")
    (compose_folder / "path/to/study").mkdir(parents=True)
    containers = Containers(compose("compose.yaml", STUDY="path/to/study"), tmp_path)
    yield containers
    containers.down()


def page(address, path, headers=None):
    request = urllib.request.Request(f"http://{address}{path}", headers=headers or {})
    with urllib.request.urlopen(request, timeout=60) as answer:
        return answer.read().decode()


def test_every_service_gets_healthy_and_the_demo_is_published(containers, compose_folder, jobs):
    study = Study(compose_folder / "path/to/study", trained=True)
    containers.up()

    code, output = containers.run("jobs", "submit", "positive-holdout", "--out", "report")
    assert code == 0, output
    assert "infer: " in output and "Report: report/report.html" in output
    jobs("verify", study.folder / "report")

    metrics = page(containers.address("beat"), "/metrics")
    for queue in QUEUES:
        assert f'jobs_worker_processes{{queue="{queue}"}} 0' not in metrics
        assert f'jobs_worker_processes{{queue="{queue}"}}' in metrics
    login = containers.services["flower"]["environment"]["JOBS_FLOWER_AUTH"]
    authorization = {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}
    assert "positive-holdout.infer" in page(containers.address("flower"), "/api/tasks", authorization)

    # One service's health is not another's.
    containers.processes["cpu"].process.terminate()
    assert containers.processes["cpu"].process.wait(timeout=60) == 0
    assert not containers.is_healthy("cpu")
    assert containers.is_healthy("reduce")
