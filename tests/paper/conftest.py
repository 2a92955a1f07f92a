import tarfile

import pytest

from tests.evidence.every_bundle import RELEASED


@pytest.fixture(scope="package")
def released(tmp_path_factory):
    """The bundles of release 0.1.0, each in a folder of its job's name. Tests only read them."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED / "0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
