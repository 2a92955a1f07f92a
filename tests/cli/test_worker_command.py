import signal
import subprocess
import sys
from pathlib import Path

from services.broker import Broker
from services.settings import Settings
from tests.support.program import Program
from tests.support.rig import Rig
from tests.support.servers import wait_until
from worker import __main__ as worker_program

PROGRAM = Path(sys.executable).with_name("holdout-jobs")


def test_its_help_lists_the_roles_as_the_worker_does(jobs):
    shown = jobs.here("worker", "--help").out
    roles = worker_program.__doc__.splitlines()[2:]
    assert len(roles) == 5 and all(line in shown for line in roles)


def test_it_fails_as_the_worker_does_even_beside_a_users_own_worker_file(jobs, tmp_path):
    (tmp_path / "worker.py").write_text("raise SystemExit(9)")
    done = subprocess.run(
        [PROGRAM, "worker", "bucket"], cwd=tmp_path, env=jobs.environment, capture_output=True, text=True
    )
    assert done.returncode == 2 and "needs no bucket" in done.stderr


def test_it_passes_celerys_options_on_and_stops_at_sigterm(require_program, tmp_path):
    require_program("redis-server")
    with Rig(tmp_path, s3=False) as rig:
        broker = Broker(Settings(broker=rig.environment["JOBS_BROKER"], lease_seconds=1))
        process = rig.jobs.start("worker", "cpu", "--queues", "cpu,reduce", "--concurrency=1")
        try:
            (worker,) = wait_until(broker.workers, "the worker")
            assert (sorted(worker.queues), worker.slots) == (["cpu", "reduce"], 1)
            assert worker.name.startswith(f"cpu-{process.pid}@")
        finally:
            broker.close()
            process.send_signal(signal.SIGTERM)
            Program.finish(process, timeout=60)
