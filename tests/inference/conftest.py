import shutil

import pytest

from tests.support.imported import imported_study


@pytest.fixture
def study(tmp_path, tmp_path_factory):
    """The folder that `jobs` runs in, with an imported holdout and its reviews."""
    return shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), tmp_path, dirs_exist_ok=True)
