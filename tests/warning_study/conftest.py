import pytest

from jobs.demo.fleet import Fleet
from tests.warning_study import plain
from tests.warning_study.inline import Folder
from tests.warning_study.records import sixty_clips


@pytest.fixture(scope="session")
def fleet():
    return Fleet.generate({"val": 8, "test": 45}, devices=30, seed=3)


@pytest.fixture(scope="session")
def streams(fleet):
    return plain.streams_of(plain.in_pandas(fleet.scores))


@pytest.fixture(scope="session")
def finished(fleet, tmp_path_factory):
    """A whole study with true labels. Its folder is shared, so a test that changes a file takes `study`."""
    folder = Folder(tmp_path_factory.mktemp("warning") / "study")
    folder.start(fleet, 60, settings='systems = ["A", "B", "C"]\nresamples = 1000\n')
    folder.points = folder.run("operating-points", keep="thresholds.json")
    folder.sample = folder.run("sample", keep="manifest.csv")
    folder.label_truly(fleet)
    labels = folder.read("consensus.csv")
    events = [row for row in labels if row["event"] == "1"]
    labels[5]["warranted"] = events[1]["event"] = events[2]["onset"] = ""
    silent = {clip["clip_id"]: clip for clip in folder.read("manifest.csv") if clip["set"] == "S2"}
    missed = next(row for row in labels if row["clip_id"] in silent)
    missed |= {"warranted": "1", "event": "1", "onset": silent[missed["clip_id"]]["t"]}
    folder.write("consensus.csv", [row for row in labels if row is not labels[7]])
    folder.results = folder.run("warning-study")
    return folder


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path / "study")


@pytest.fixture
def folder(tmp_path):
    return sixty_clips(tmp_path / "study")
