"""The API in real programs, with a real pool or real workers."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.support.program import Program
from tests.support.rig import Rig
from tests.support.servers import wait_until

HEAVY = {"numpy", "pydantic", "typer", "rich", "structlog", "polars", "scipy", "torch", "celery", "boto3"}


def start_python(program, *arguments):
    return subprocess.Popen(
        [sys.executable, "-W", "error", *arguments],
        cwd=program.folder,
        env=program.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def run_python(program, code):
    return Program.finish(start_python(program, "-c", textwrap.dedent(code)))


@pytest.fixture
def laptop(tmp_path):
    with Rig(tmp_path, s3=False, redis=False) as rig:
        yield rig


def test_importing_the_package_loads_no_heavy_library(jobs):
    done = run_python(jobs, "import sys, jobs; assert 'submit' in dir(jobs); print(*sys.modules)")
    assert HEAVY.isdisjoint(done.out.split()) and "jobs.api" not in done.out.split()


def test_a_script_with_no_main_guard_runs_once_in_silence_and_keeps_its_surroundings(jobs, table, tmp_path):
    script = """
        import logging, os, signal, structlog, threading, psutil
        import polars  # its import sets a variable for its allocator, whoever imports it
        import jobs

        def surroundings():
            root = logging.getLogger()
            handlers = [signal.getsignal(number) for number in signal.valid_signals()]
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
            logs = list(root.handlers), root.level, structlog.is_configured()
            family = psutil.Process().children(), threading.active_count()
            return dict(os.environ), os.getcwd(), handlers, mask, logs, family

        print("started")
        os.environ["OMP_NUM_THREADS"] = "3"
        before = surroundings()
        done = jobs.submit("bootstrap", table="sample.csv", mean="score", resamples=250, workers=1)
        assert jobs.verify(done.path, recompute=True).passed
        assert surroundings() == before
        print(done.report["estimates"]["mean_score"]["estimate"])
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    done = Program.finish(start_python(jobs, "script.py"))
    assert (done.out, done.err) == ("started\n5.0\n", "")


def test_several_threads_run_at_once_while_the_main_one_changes_its_folder(laptop):
    (laptop.folder / "salt").write_text("salt")
    laptop.notes.order("hold-0")
    done = run_python(
        laptop.jobs,
        """
        import os, pathlib, time
        from concurrent.futures import ThreadPoolExecutor
        import jobs

        def total(count):
            done = jobs.submit("toy", salt="salt", count=count, workers=1, store="near", out=f"out-{count}")
            return done.report["total"]

        notes = pathlib.Path("notes").absolute()
        with ThreadPoolExecutor(3) as threads:
            totals = threads.map(total, [3, 4, 4])
            while not (notes / "starts").exists() or len((notes / "starts").read_text().splitlines()) < 3:
                time.sleep(0.02)
            os.chdir("traps")
            (notes / "hold-0").unlink()
            print(*totals)
        """,
    )
    assert (done.out, done.err) == ("5 14 14\n", "")
    assert (laptop.folder / "out-4" / "sum.json").exists() and not any(laptop.traps.folder.iterdir())


def test_ctrl_c_stops_the_pool_and_the_same_call_resumes(laptop):
    (laptop.folder / "salt").write_text("salt")
    laptop.notes.order("hold-2")
    code = """
        import os, psutil, jobs
        try:
            jobs.submit("toy", salt="salt", count=4, workers=1)
        except KeyboardInterrupt:
            print("children:", psutil.Process().children())
        os.unlink("notes/hold-2")
        print(jobs.submit("toy", salt="salt", count=4, workers=1).report)
    """
    process = start_python(laptop.jobs, "-c", textwrap.dedent(code))
    wait_until(lambda: laptop.notes.starts(2), "the third shard")
    os.killpg(process.pid, signal.SIGINT)
    done = Program.finish(process)
    assert (done.out, done.err) == ("children: []\n{'total': 14}\n", "")
    assert [name for name, _, _ in laptop.notes.starts()] == ["0", "1", "2", "2", "3", "add"]


def test_a_failed_run_raises_and_a_mended_fault_is_logged_only_for_those_who_ask(laptop):
    (laptop.folder / "salt").write_text("salt")
    laptop.notes.order("raise-add")
    done = run_python(
        laptop.jobs,
        """
        import logging, pathlib, sys, jobs

        def fail_and_spoil_a_result():
            try:
                jobs.submit("toy", salt="salt", count=1, workers=1)
            except jobs.JobsError as error:
                print(type(error).__name__, "a bug in the shard" in str(error))
            next(pathlib.Path("store/results/square").iterdir()).write_text("rotten")

        fail_and_spoil_a_result()
        fail_and_spoil_a_result()
        logging.basicConfig(stream=sys.stdout)
        fail_and_spoil_a_result()
        """,
    )
    first, second, logged, third = done.out.splitlines()
    assert first == second == third == "JobsError True" and done.err == ""
    assert "corrupt_object_set_aside" in logged and len(laptop.store.keys("quarantine/")) == 2


def test_a_detached_run_is_collected_from_the_workers_by_the_same_call(require_program, tmp_path):
    require_program("redis-server")
    require_program("minio")
    with Rig(tmp_path) as rig:
        rig.launch("cpu", "--queues=cpu,reduce", "--concurrency=1")
        run = rig.new_run()
        done = run_python(
            rig.jobs,
            f"""
            import os, jobs
            places = dict(store=os.environ.pop("JOBS_STORE"), broker=os.environ.pop("JOBS_BROKER"))
            before = dict(os.environ)
            sent = jobs.submit("toy", salt={run.salt.decode()!r}, detach=True, **places)
            done = jobs.submit("toy", salt={run.salt.decode()!r}, **places)
            verdict = jobs.verify(done.run, store=places["store"])
            print(sent.state, sent.run, done.report["total"], done.path, verdict.passed, before == os.environ)
            """,
        )
        assert (done.out, done.err) == (f"detached {run.id} 55 None True True\n", "") and run.is_right()
