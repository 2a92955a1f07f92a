import pytest

from jobs.registry import JOBS, Entry
from tests.support.rig import Rig


@pytest.fixture
def toy_in_process(monkeypatch):
    """Lets `jobs.here` submit the toy job."""
    monkeypatch.setitem(JOBS, "toy", Entry("tests.support.toy:TOY", "Squares, slowly."))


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


@pytest.fixture
def laptop(tmp_path):
    """The toy job with a local pool and a directory."""
    with Rig(tmp_path, s3=False, redis=False) as rig:
        yield rig
