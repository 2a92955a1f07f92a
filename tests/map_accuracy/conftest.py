import pytest

from tests.map_accuracy.maps import CLASSES, MAPPED, save
from tests.support.program import Program, clean_environment


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A folder with `map.tif`, and the bundles `pixels` and `tiles` that were drawn from it."""
    folder = tmp_path_factory.mktemp("samples")
    jobs = Program(folder, clean_environment(JOBS_STORE=folder / "store"))
    save(folder / "map.tif", MAPPED)
    jobs("submit", "map-sample", "map.tif", *CLASSES, "--size=30", "--allocation=equal", "--out=pixels")
    jobs(
        "submit", "map-sample", "map.tif", *CLASSES, "--size=32", "--tile=10", "--target=water", "--out=tiles"
    )
    return folder
