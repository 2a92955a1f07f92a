import itertools
import json

import numpy as np
import pytest

from jobs.ink_validation.plan import INK_VALIDATION
from jobs.runtime import Run, Submission
from services.blobs import ScratchBlobs


class InlineRun(Run):
    """The real plan and shards, without the processes."""

    def map(self, stage, arguments, **_):
        return [stage.compute(each, self.blobs) for each in arguments]


@pytest.fixture(scope="session")
def validate(tmp_path_factory):
    """It gives the report. A map is an array, a path or a file's writer. Options are `submit`'s."""
    root, numbers = tmp_path_factory.mktemp("ink"), itertools.count()

    def run(prediction, labels, mask=None, controls=(), **options):
        folder = root / str(next(numbers))
        folder.mkdir()

        def save(name, values):
            if callable(values):
                values(folder / str(name))
                return str(folder / str(name))
            if not isinstance(values, np.ndarray):
                return str(values)
            np.save(folder / f"{name}.npy", values)
            return str(folder / f"{name}.npy")

        if "training_mask" in options:
            options["training_mask"] = save("training", options["training_mask"])
        submission = Submission()
        parameters = INK_VALIDATION.submit(
            submission,
            save("prediction", prediction),
            save("labels", labels),
            save("mask", np.ones(labels.shape, bool) if mask is None else mask),
            [f"{name}={save(index, each)}" for index, (name, each) in enumerate(dict(controls).items())],
            **{"resamples": 250} | options,
        )
        spec = submission.spec(INK_VALIDATION, parameters)
        files = {each.sha256: submission.inputs.location(name) for name, each in spec.inputs.items()}
        report = INK_VALIDATION.report(InlineRun(spec, ScratchBlobs(folder / "blobs", files)))
        for array in folder.glob("*.npy"):
            array.unlink()
        return json.loads(report.files[report.main])

    return run


@pytest.fixture
def scene():
    """Labels in blocks, 8-bit scores that follow them, and a control that does not."""
    random = np.random.default_rng(1)
    labels = (random.random((12, 16)) < 0.3).repeat(4, axis=0).repeat(4, axis=1)
    prediction = (random.integers(0, 180, labels.shape) + 70 * labels).astype(np.uint8)
    return prediction, labels, random.integers(0, 256, labels.shape, np.uint8)
