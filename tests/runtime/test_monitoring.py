"""Flower, beat and the metrics, as real processes."""

import base64
import json
import re
import subprocess
import sys
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support.program import ROOT
from tests.support.servers import PASSWORD, free_port, wait_until


def request(url, password=None, data=None):
    token = base64.b64encode(f"operator:{password}".encode()).decode()
    headers = {"Authorization": f"Basic {token}"} if password else {}
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers), timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, ""
    except OSError:
        return 0, ""


def metrics(rig):
    _, text = request(f"http://127.0.0.1:{rig.environment['JOBS_METRICS_PORT']}/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_flower_will_not_start_without_a_password(rig):
    done = subprocess.run(
        [sys.executable, "-m", "worker", "flower"], env=rig.environment, capture_output=True, text=True
    )
    assert done.returncode == 2 and "JOBS_FLOWER_AUTH" in done.stderr


def test_health_follows_the_workers_on_this_host(rig):
    def health():
        return subprocess.run(
            [sys.executable, "-m", "worker", "health"], env=rig.environment, capture_output=True
        ).returncode

    assert health() == 0
    rig.staff()
    wait_until(lambda: health() == 1, "the dead workers to drop off the roll")


def test_corruption_after_publication_is_flagged_everywhere_with_no_one_asking(rig):
    flower = f"http://127.0.0.1:{free_port()}"
    dashboard = rig.launch(
        "flower", f"--port={flower.rpartition(':')[2]}", JOBS_FLOWER_AUTH=f"operator:{PASSWORD}"
    )
    wait_until(lambda: request(flower)[0] == 401, "Flower")
    assert request(f"{flower}/api/task/send-task/jobs.work", PASSWORD, b"{}")[0] in (403, 405)

    def tasks():
        return list(json.loads(request(f"{flower}/api/tasks", PASSWORD)[1]).values())

    rotten, vanished, sound = runs = [rig.new_run(count=2) for _ in range(3)]
    for run in runs:
        run.submit()
    wait_until(
        lambda: any(task["name"] == "toy.square" and sound.id in task["kwargs"] for task in tasks()), "tasks"
    )

    rig.launch("beat")
    wait_until(lambda: metrics(rig).get(("jobs_bundles", "passed")) == 3, "a first round of checks")
    rig.store.replace(rotten.bundle().prefix + "sum.json", b'{"total": 2}')
    rig.store.delete(f"commits/{vanished.id}")
    wait_until(lambda: metrics(rig).get(("jobs_bundles", "failed")) == 2, "the next round")

    statuses = {each["run"]: each for each in rig.jobs.here("status", "--json").json()}
    assert [statuses[run.id]["verification"] for run in runs] == ["failed", "failed", "passed"]
    assert (
        "sum.json: changed" in statuses[rotten.id]["message"]
        and "vanished" in statuses[vanished.id]["message"]
    )
    wait_until(
        lambda: any(t["name"] == "jobs.verify" and t["state"] == "FAILURE" for t in tasks()), "a failed task"
    )
    assert rig.store.read(rotten.bundle().prefix + "sum.json") == b'{"total": 2}'
    assert "never published twice" in vanished.submit(code=3).err
    assert PASSWORD not in dashboard.log()


def test_the_metrics_show_trouble_and_the_alert_rules_use_only_real_ones(rig):
    rig.notes.order("raise-0")
    rig.new_run().submit(code=1)
    rig.staff(reduce=1)
    rig.launch("beat")
    stuck = rig.new_run()
    stuck.submit("--detach")
    wait_until(
        lambda: (
            metrics(rig).get(("jobs_run_stalled", stuck.id[:12])) and metrics(rig)["jobs_queue_depth", "cpu"]
        ),
        "a stall",
    )
    found = metrics(rig)
    assert (found["jobs_failed_shard_attempts",], found["jobs_failed_runs",]) == (3, 1)
    assert (found["jobs_worker_processes", "cpu"], found["jobs_up", "store"]) == (0, 1)
    used = set(re.findall(r"\bjobs_[a-z_]+", (ROOT / "deploy/prometheus/alerts.yaml").read_text()))
    assert len(used) > 5 and used <= {name for name, *_ in found}

    checks = rig.store.keys("checks/")
    rig.minio.kill()
    assert metrics(rig)["jobs_up", "store"] == 0
    assert "cannot be reached" in rig.jobs.here("verify", "--all", code=5).err
    rig.minio.start()
    assert rig.store.keys("checks/") == checks
