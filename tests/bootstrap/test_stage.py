"""The resampling stage, against the engine in one piece."""

import numpy as np
import pytest

from jobs.resampling import resample
from jobs.stats import BootstrapSettings, Sample, difference, estimate
from services.blobs import Blobs
from services.store import DirectoryStore


class Backwards:
    """A run that computes a stage's shards last to first, since workers keep to no order."""

    def __init__(self, blobs):
        self.blobs, self.shards = blobs, []

    def map(self, stage, arguments, per_message):
        self.shards = arguments
        return [stage.compute(each, self.blobs) for each in reversed(arguments)][::-1]


@pytest.mark.parametrize("method", ["rao-wu", "percentile"])
@pytest.mark.parametrize(("range_size", "shards"), [(7, 9), (30, 2), (250, 1), (600, 1)])
def test_the_size_of_shards_changes_no_bit(tmp_path, method, range_size, shards):
    random = np.random.default_rng(0)
    w, y, x = random.random((3, 500))
    sample = Sample.of(random.integers(25, size=500), w)
    estimands = {
        "difference": difference(sample.mean(y), sample.where(w > 0.2).ratio(y, x)),
        "median": sample.median(y),
        "auroc": sample.auroc(y, x < y),
        "kappa": sample.kappa(y > 0.5, x < y),
    }
    settings, run = BootstrapSettings(60, 3, method), Backwards(Blobs(DirectoryStore(tmp_path)))
    found = resample(run, sample.design, estimands, settings, range_size=range_size)
    assert len(run.shards) == shards
    for name, expected in estimate(sample.design, estimands, settings).items():
        assert found[name] == expected
        assert found[name].resampled.tobytes() == expected.resampled.tobytes()
