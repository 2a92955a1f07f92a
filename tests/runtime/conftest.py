import signal

import pytest

from jobs.registry import JOBS
from tests.support import toy
from tests.support.rig import BOTH_QUEUES, Rig


@pytest.fixture
def toy_in_process(monkeypatch):
    """Lets `jobs.here` submit the toy job."""
    monkeypatch.setitem(JOBS, "toy", toy.ENTRY)


@pytest.fixture(scope="module")
def module_rig(require_program, tmp_path_factory):
    require_program("redis-server")
    require_program("minio")
    with Rig(tmp_path_factory.mktemp("rig"), JOBS_VERIFY_SECONDS=4) as rig:
        yield rig


@pytest.fixture
def rig(module_rig):
    """The module's cluster, mended after whatever the test before did to it."""
    module_rig.reset()
    module_rig.staff(cpu=2, reduce=1)
    return module_rig


@pytest.fixture(scope="session")
def session_lone_rig(require_program, tmp_path_factory):
    require_program("redis-server")
    with Rig(tmp_path_factory.mktemp("lone"), s3=False) as rig:
        rig.link = rig.link_to(rig.redis)
        rig.launch(*BOTH_QUEUES, JOBS_BROKER=rig.redis.url_at(rig.link.port)).wait_ready()
        yield rig


@pytest.fixture
def lone_rig(session_lone_rig):
    """One worker with one process does everything, through a link, so nobody else can cover for it."""
    yield session_lone_rig
    session_lone_rig.reset()
    session_lone_rig.link.disarm()


@pytest.fixture
def laptop(tmp_path):
    """The toy job with a local pool and a directory."""
    with Rig(tmp_path, s3=False, redis=False) as rig:
        yield rig


@pytest.fixture(scope="session", autouse=True)
def children_hear_signals():
    """In the background, or under `nohup`, they would inherit deafness. A handler is not inherited."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
