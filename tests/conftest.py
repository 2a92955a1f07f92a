import logging
import os
from contextlib import ExitStack

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from services.logging import configure_logging
from tests.support.program import ROOT, SHARED, Program, clean_environment
from tests.support.servers import Minio, MissingServerError, Redis, Worker, find_program

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
QUIET += ["--disable-software-rasterizer"]
# Each window would load two pages for its address bar and a spare process, which costs CPU. This flag
# replaces Playwright's own, so it repeats the features that use the network or can upset a test.
UNWANTED = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"]
UNWANTED += ["AimEnabled", "LensOverlay", "MediaRouter"]
UNWANTED += ["NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch", "PaintHolding"]
UNWANTED += ["HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "DestroyProfileOnBrowserClose"]
QUIET += [f"--disable-features={','.join(UNWANTED)}"]
AXE = ROOT / ".axe/node_modules/axe-core/axe.min.js"

pytest.register_assert_rewrite("tests.support.pages")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
configure_logging(logging.WARNING, as_json=False)


@pytest.fixture(scope="session")
def require_program():
    """Find a program. Its absence skips the test on a laptop, and fails it in CI."""

    def require(name):
        try:
            return find_program(name)
        except MissingServerError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))

    return require


@pytest.fixture(scope="module")
def browser(require_program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def axe():
    """The source of axe-core, which finds what keeps a page from some readers."""
    if not AXE.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "axe-core is absent. Install npm, and run `make servers`."
        )
    return AXE.read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED.is_dir():
        pytest.skip("the real inputs are not part of the repository, and are not beside it")
    return SHARED


@pytest.fixture
def jobs(tmp_path):
    """The program, in an empty folder, with a store of its own and no broker."""
    return Program(tmp_path, clean_environment(JOBS_STORE=tmp_path / "store"))


@pytest.fixture(scope="session")
def minio(require_program, tmp_path_factory):
    require_program("minio")
    server = Minio(tmp_path_factory.mktemp("minio"))
    try:
        yield server.start()
    finally:
        server.kill()


@pytest.fixture(scope="session")
def cluster_environment(require_program, minio, tmp_path_factory):
    require_program("redis-server")
    with ExitStack() as stack:
        redis = Redis(tmp_path_factory.mktemp("redis"))
        stack.callback(redis.kill)
        environment = clean_environment(**redis.start().settings(), **minio.settings())
        workers = [
            Worker(role, tmp_path_factory.mktemp(role), environment, f"--concurrency={processes}")
            for role, processes in (("cpu", 2), ("gpu", 1), ("reduce", 1))
        ]
        for worker in workers:
            stack.callback(worker.launch().kill)
        for worker in workers:
            worker.wait_ready()
        yield environment


@pytest.fixture
def cluster(cluster_environment, tmp_path):
    """The program, with the real Redis, MinIO and `cpu`, `gpu` and `reduce` workers that tests share."""
    return Program(tmp_path, cluster_environment)
