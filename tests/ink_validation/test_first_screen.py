"""What the page of an ink validation says first."""

import re

import numpy as np


def test_an_unnamed_checkpoint_does_not_hide_that_there_are_few_tiles(jobs, scene):
    prediction, labels, _ = scene
    maps = {"prediction": prediction, "labels": labels, "validation-mask": np.ones_like(labels)}
    flags = []
    for name, values in maps.items():
        np.save(jobs.folder / f"{name}.npy", values)
        flags.append(f"--{name}={name}.npy")
    jobs("submit", "ink-validation", *flags, "--tile-size=32", "--resamples=50", "--out=out", code=None)
    page = (jobs.folder / "out/report.html").read_text()
    first_screen = re.search(r'<section class="answer".*?</section>', page, re.DOTALL)[0]
    assert "checkpoint" in first_screen and "it rests on 4 clusters" in first_screen
