"""Six small synthetic crops with two reviews, imported and ready for `register`, and tiny models for them."""

import json
from functools import cache

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from tests.support.program import Program, clean_environment
from tests.support.studies import import_review, noise, write_raster

CROPS = [f"t{town}-{number}" for town in range(3) for number in range(2)]
PLAIN = "--mean", "0,0,0", "--std", "1,1,1"
REGISTER = "register", "holdout", "--exclude", "training", "--complete-labels"


def image(crop):
    """The last is narrower than a tile."""
    return noise((3, 32, 20 if crop == CROPS[-1] else 32), CROPS.index(crop))


def said_by(crop, reviewer):
    """The first crop has no target, and the reviewers disagree on a few pixels of the others."""
    return (image(crop)[0] > (100 if reviewer == "a" else 110)) & (crop != CROPS[0])


def save_onnx(path, steps=("Identity",), batch="N", **options):
    """The target is where red is over one half. The `steps` come after that logit."""
    names = [*(f"z{index}" for index in range(len(steps))), "y"]
    nodes = [helper.make_node("Conv", ["x", "w", "b"], ["z0"])]
    nodes += (helper.make_node(step, [names[index]], [names[index + 1]]) for index, step in enumerate(steps))
    weights = {"w": np.float32([1, 0, 0]).reshape(1, 3, 1, 1), "b": np.float32([-0.5])}
    graph = helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 3, 32, 32])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [batch, 1, 32, 32])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path, **options
    )


@cache
def imported_study(base):
    """Made once, in pytest's base folder. A test works on a copy."""
    folder = base / "imported-study"
    folder.mkdir()
    jobs = Program(folder, clean_environment())
    for index, crop in enumerate(CROPS):
        write_raster(folder / f"in/{crop[:2]}/{crop}.tif", image(crop), east=420_000 + 100 * index)
        rasters = {f"{name}/{crop}.png": said_by(crop, name) for name in "ab"}
        rasters[f"elsewhere/{crop}-r000-c000.png"] = noise((32, 32), index + 50) > 128
        for name, flags in rasters.items():
            (folder / name).parent.mkdir(exist_ok=True)
            Image.fromarray(flags.astype(np.uint8) * 255).save(folder / name)
    (folder / "sites.csv").write_text("lon,lat\n7.9,50.7\n")
    jobs.here("import", "images", "in", "--tile", "32", "--out", "holdout")
    jobs.here("import", "images", "--table", "sites.csv", "--split", "train", "--out", "training")
    for name in "ab":
        import_review(jobs, name, "--positive", "255", reviewer=name, out=f"review-{name}.json")
    save_onnx(folder / "red.onnx")
    save_onnx(folder / "sigmoid.onnx", ["Sigmoid"], batch=4)
    return folder


def in_tile(crop, pixels):
    """The narrow crop is padded with no data to the size of a tile."""
    return np.pad(pixels, ((0, 0), (0, 32 - pixels.shape[1])))


def marked_by_red(crop):
    """What `save_onnx` predicts with PLAIN."""
    return in_tile(crop, image(crop)[0] > 127)


def plain_count(predicted, unscored=False):
    """TP, FN, FP and TN of `predicted(crop)`, counted from what the reviewers said."""
    counts = np.zeros(4, int)
    for crop in CROPS:
        truth = in_tile(crop, said_by(crop, "a"))
        is_scored = in_tile(crop, said_by(crop, "a") == said_by(crop, "b")) & ~np.asarray(unscored)
        marked = predicted(crop)
        kinds = truth & marked, truth & ~marked, ~truth & marked, ~truth & ~marked
        counts += [np.count_nonzero(kind & is_scored) for kind in kinds]
    return counts.tolist()


def published_count(report, role="m"):
    totals = report["results"][role]["totals"]
    kinds = "true_positive", "false_negative", "false_positive", "true_negative"
    return [totals[f"{kind}_pixels"] for kind in kinds]


def evaluate(jobs, *flags):
    """Register with these flags, submit, and return the report."""
    jobs.here(*REGISTER, "--resamples=20", *flags)
    jobs.here("submit", "positive-holdout", "--out", "out")
    return json.loads((jobs.folder / "out/positive-evaluation-report.json").read_text())
