"""Makes `first_release.tar.xz`: bundles that release 0.1.0 published from awkward inputs.

    python -m tests.ink_validation.first_release PATH_OF_THAT_RELEASES_PROGRAM

Run it only to add a case.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import tifffile

from tests.ink_validation.files import (
    BITS,
    EVERYWHERE,
    HOLE,
    NOISE,
    SCORES,
    WHITE,
    geotiff,
    holed,
    image,
    resized,
)
from tests.support.program import clean_environment

ARCHIVE = Path(__file__).with_suffix(".tar.xz")
SOFT = ["--label-scale=uint8", "--label-threshold=0.5"]
ALIGN = ["--align=top-left"]


def npy(values):
    def write(path):
        with path.open("wb") as stream:
            np.save(stream, values)

    return write


# The erratum that each bundle meets, if any, its files by their flags, and its other flags.
CASES = {
    "nodata in the prediction": (
        "ink-nodata-scored",
        {"prediction": geotiff(holed(SCORES, 255), nodata=255)},
        [],
    ),
    "a mask band in the labels": ("ink-nodata-scored", {"labels": geotiff(WHITE, valid=~HOLE)}, []),
    "twice the scale": ("ink-misplaced-map", {"prediction": image(resized(WHITE, (96, 128)))}, ALIGN),
    "a prediction of 0 and 1": ("ink-prediction-shrunk", {"prediction": image(BITS)}, []),
    "scores in percent": ("ink-scale-tag-ignored", {"prediction": geotiff(100 * BITS, scale=0.01)}, []),
    "labels of 0, 1 and 255": ("ink-label-one-dropped", {"labels": image(holed(BITS, 255))}, SOFT),
    "nodata outside the mask": (
        None,
        {
            "prediction": geotiff(holed(SCORES, 255), nodata=255),
            "labels": geotiff(holed(200 * BITS, 255), nodata=255),
            "validation-mask": image(~HOLE),
        },
        SOFT,
    ),
    "a tagged mark, and padding": (None, {"labels": geotiff(np.pad(WHITE, (0, 16)), nodata=255)}, ALIGN),
    "mirrored, with dark ink": (None, {"prediction": image(SCORES[::-1]), "labels": image(255 - WHITE)}, []),
    "every conversion": (
        None,
        {
            "prediction": image(np.dstack([SCORES] * 3 + [255 * EVERYWHERE.astype("u1")])),
            "validation-mask": lambda path: tifffile.imwrite(path, ~EVERYWHERE),
            "training-mask": image(BITS, palette=[0, 0, 0, 255, 0, 0]),
            "control=copy": npy(SCORES[None, None] / np.float32(255)),
            "control=labels": image(WHITE),
            "control=dark": image(BITS, palette=[0, 0, 0, 1, 1, 1]),
            "control=deep": npy(NOISE.astype("u2") * SCORES),
        },
        [],
    ),
    "no ink": (
        None,
        {"prediction": image(0 * BITS), "labels": image(BITS), "training-mask": image(0 * BITS)},
        [*SOFT, "--model-window=1x8x8"],
    ),
}


def publish(program, folder, name):
    _, files, flags = CASES[name]
    usual = {"prediction": image(SCORES), "labels": image(WHITE), "validation-mask": image(EVERYWHERE)}
    command = [program, "submit", "ink-validation", "--tile-size=24", "--resamples=50", "--out", name, *flags]
    for index, (flag, write) in enumerate((usual | files).items()):
        write(folder / f"map-{index}")
        command.append(f"--{flag}=map-{index}")
    environment = clean_environment(JOBS_STORE=folder / f"store of {name}")
    assert subprocess.run(command, cwd=folder, env=environment, check=False).returncode == 4


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(ARCHIVE, "w:xz") as archive:
        for case in CASES:
            publish(sys.argv[1], Path(scratch), case)
            archive.add(Path(scratch, case), case, filter=without_owner)
