"""`rate serve area`, through the real server, and its log as the labels of `map-accuracy`."""

import io

import numpy as np
import pytest
import rasterio
from PIL import Image

from jobs import InputError
from jobs.map_accuracy.serving.study import study_of_sample
from tests.map_accuracy.maps import GRID, NAMES, TRUTH, true_labels, write_rows
from tests.support.linear import save_bands
from tests.support.rating import serving

PEOPLE = ["Ann", "Ben"], "Cat"


@pytest.fixture
def imagery(tmp_path):
    """Twice as fine as the map, in a CRS with another origin. A class's band is bright where it truly is."""
    bands = (np.arange(3).reshape(3, 1, 1) == TRUTH.repeat(2, axis=0).repeat(2, axis=1)) * np.uint16(3000)
    crs = "+proj=tmerc +lon_0=9 +k=0.9996 +x_0=0 +datum=WGS84"
    save_bands(tmp_path / "image.tif", bands, crs=crs, transform=rasterio.Affine(5, 0, 0, 0, -5, GRID.f))
    return [tmp_path / "image.tif"]


def seen_in(task):
    with Image.open(io.BytesIO(task.media[0].load())) as picture:
        return NAMES[np.argmax(picture.getpixel((300, 300)))]


def test_raters_label_from_pictures_alone_and_their_log_gives_the_area(jobs, tmp_path, samples, imagery):
    bundle = samples / "pixels"
    labels = true_labels(bundle)
    disputed, unclear, *_ = labels

    def answer(task):
        seen = seen_in(task)
        if task.item == unclear:
            seen = "(cannot tell)"
        if (task.rater, task.item) == ("Ben", disputed):
            seen = NAMES[NAMES.index(seen) - 1]
        return {"reference": seen}

    with serving(study_of_sample(bundle, imagery, *PEOPLE), tmp_path / "ratings.jsonl") as server:
        forms = {str({**shown, "id": None}) for shown in server["Ann"].state()["queue"]}
        server["Ann"].work(answer)
        server["Ben"].work(answer)
        waiting = jobs("submit", "map-accuracy", bundle, "--labels=ratings.jsonl", "--json").json()
        assert len(server["Cat"].state()["queue"]) == 1
        server["Cat"].work(answer)
        server.owner.order("close")
        sent = b"".join(
            response.content for person, response in server.responses if person is not server.owner
        )
    assert len(forms) == 1 and not any(unit.encode() in sent for unit in labels)
    assert waiting["unlabelled_units"] == 2 and "area-rating-open" in str(waiting["caution_codes"])

    rated = jobs("submit", "map-accuracy", bundle, "--labels=ratings.jsonl", "--out=out", "--json").json()
    write_rows(tmp_path / "labels.csv", ("unit", "reference"), *(labels | {unclear: ""}).items())
    typed = jobs("submit", "map-accuracy", bundle, "--labels=labels.csv", "--json").json()
    assert rated["classes"] == typed["classes"]
    assert "They agreed on 29, and an adjudicator ruled on 1" in " ".join(rated["limitations"])
    jobs("verify", "out", "--recompute")
    assert (
        "another sample"
        in jobs("submit", "map-accuracy", samples / "tiles", "--labels=ratings.jsonl", code=2).err
    )


def test_what_would_not_be_blind_is_refused(jobs, samples, imagery):
    with pytest.raises(InputError, match="is the map itself"):
        study_of_sample(samples / "pixels", [samples / "map.tif"], *PEOPLE)
    with pytest.raises(InputError, match="sample of tiles"):
        study_of_sample(samples / "tiles", imagery, *PEOPLE)
    people = "--rater=Ann", "--rater=Ben", "--adjudicator=ann"
    refused = jobs("rate", "serve", "area", samples / "pixels", "--imagery", *imagery, *people, code=2)
    assert "three people" in refused.err
