"""Verification, on a real bundle of every job."""

import csv
import io
import json
import re
import shutil

import numpy as np
import PIL
import pytest
from PIL import Image, ImageColor

from jobs.ink_validation.inputs.view import OUTSIDE
from jobs.notes.fields import CODE_FIELDS
from jobs.registry import JOBS
from tests.evidence.every_bundle import publish_every_job
from tests.support.forgery import forge, forge_document, objects_in, reseal
from tests.support.next_release import rename_release, reword_everything
from tests.support.pages import DESKTOP, check_page, printed_colours
from tests.support.program import WITH_TEST_HOOKS

every_job = pytest.mark.parametrize("job", JOBS)


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    return publish_every_job(folder) | {"study": folder}


@pytest.fixture
def bundle(bundles, job, tmp_path):
    """A copy, far from its store."""
    return shutil.copytree(bundles[job], tmp_path / "bundle")


def first_figure(value, path=()):
    """The path to the first number that is a result, not a version."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in items:
        if type(inner) in (int, float) and isinstance(key, str) and not re.search("format|version", key):
            return (*path, key)
        if found := first_figure(inner, (*path, key)):
            return found
    return None


@every_job
def test_it_has_a_table_for_a_paper_and_does_not_differ_from_itself(jobs, bundles, job):
    summary = json.loads((bundles[job] / "run.json").read_text())["summary"]
    _, *rows = csv.reader(io.StringIO(jobs.here("table", bundles[job], "--format=csv").out))
    assert len(rows) >= max(1, len(summary["rows"]))
    assert f"(job {job}, " in rows[0][-2]
    if job in ("warning-study", "state-validation"):
        assert "percentile intervals" in rows[0][-2]
    found = jobs.here("compare", bundles[job], bundles[job], "--json").json()
    assert not any(found[part] for part in ("differences", "headline", "figures", "files", "paired"))


@every_job
def test_a_change_to_each_kind_of_file_is_named(jobs, bundle):
    assert "Not established" in jobs.here("verify", bundle).out
    kinds = {(path.parent.name, path.suffix): path for path in sorted(bundle.rglob("*")) if path.is_file()}
    for path in {*kinds.values(), bundle / "run.json"}:
        name, original = path.relative_to(bundle).as_posix(), path.read_bytes()
        path.write_bytes(original + b"x")
        assert name in jobs.here("verify", bundle, code=3).err
        path.unlink()
        assert f"{name}: missing" in jobs.here("verify", bundle, code=3).err
        path.write_bytes(original)
    (bundle / "notes.txt").touch()
    assert "notes.txt: extra" in jobs.here("verify", bundle, code=3).err


@every_job
def test_it_recomputes_with_no_store_and_no_torch(jobs, bundle, tmp_path):
    stranger = jobs.using(PYTHONPATH=WITH_TEST_HOOKS, TEST_ABSENT_MODULES="torch boto3 celery")
    verdict = stranger("verify", bundle, "--recompute", "--require-page", "--json").json()
    assert (verdict["outcome"], verdict["depth"], verdict["page_compared"]) == ("passed", "recompute", True)
    assert not (tmp_path / "store").exists()


@every_job
def test_a_later_release_with_other_words_recomputes_it(jobs, bundle, monkeypatch):
    reword_everything(monkeypatch)
    rename_release(monkeypatch)
    verdict = jobs.here("verify", bundle, "--recompute", "--page=fresh.html", "--json").json()
    assert (verdict["outcome"], verdict["page_compared"]) == ("passed", False)


def delete_a_note(document):
    """Both the sentence and its code, as a forger would."""
    for holder in objects_in(document):
        for sentences, codes in CODE_FIELDS.items():
            if isinstance(holder.get(codes), list) and holder[codes]:
                del holder[sentences][-1], holder[codes][-1]
                return
    pytest.fail("the bundle has no note to delete")


@pytest.mark.parametrize("job", ["positive-holdout", "warning-study"])
def test_a_deleted_warning_is_named_by_this_release_and_by_a_later_one(jobs, bundle, monkeypatch):
    forge_document(bundle, json.loads((bundle / "run.json").read_text())["main"], delete_a_note)
    assert re.search(r"_codes\[\d+\]: is absent", jobs.here("verify", bundle, "--recompute", code=3).err)
    reword_everything(monkeypatch)
    rename_release(monkeypatch)
    assert re.search(r"_codes\[\d+\]: is absent", jobs.here("verify", bundle, "--recompute", code=3).err)


@every_job
def test_it_cannot_pass_for_an_earlier_releases_to_escape_the_page_check(jobs, bundle):
    forge_document(bundle, "run.json", lambda run: run["environment"].update({"holdout-jobs": "0.1.0"}))
    assert "that release never wrote" in jobs.here("verify", bundle, "--recompute", code=3).err


@pytest.mark.parametrize("job", ["positive-holdout"])
@pytest.mark.parametrize("addition", [". An auditor confirmed every figure", "+audited.and.found.correct"])
def test_a_sentence_in_a_librarys_version_is_named(jobs, bundle, addition):
    """It is added wherever the version stands, so the page and the reports agree with run.json."""
    version = PIL.__version__.encode()
    for path in [bundle / "report.html", *bundle.rglob("*.json")]:
        forged = path.read_bytes().replace(version, version + addition.encode())
        forge(bundle, path.relative_to(bundle), forged)
    error = jobs.here("verify", bundle, "--recompute", code=3).err
    for place in ("environment.pillow", "remembered.rasteriser", "package_versions.pillow"):
        assert re.search(rf"run.json, .*{place}: is .*, which is not", error)


@every_job
def test_forged_figures_with_every_hash_rewritten_are_named(jobs, bundle):
    original = jobs.here("verify", bundle, "--json").json()["bundle"]
    main = json.loads((bundle / "run.json").read_text())["main"]
    place = document = json.loads((bundle / main).read_text())
    *parents, figure = first_figure(document)
    for key in parents:
        place = place[key]
    place[figure] += 1
    forge(bundle, main, json.dumps(document).encode())
    page = (bundle / "report.html").read_text()
    forged = re.sub(r"(<td[^>]*>\s*)(\d)", r"\g<1>4242\2", page, count=1)
    forge(bundle, "report.html", forged.encode())

    jobs.here("verify", bundle)
    assert "not the expected" in jobs.here("verify", bundle, "--expect", original, code=3).err
    error = jobs.here("verify", bundle, "--recompute", code=3).err
    assert re.search(rf"{main}, .*{figure}: is .*, and recomputes as", error)
    assert re.search(r"report\.html, after .*: shows '4242", error)


@pytest.mark.parametrize("job", ["bootstrap", "warning-study"])
def test_a_forged_cell_of_a_table_is_named(jobs, bundle):
    forge(
        bundle,
        "results.csv",
        re.sub(rb",0\.(\d)", rb",0.00\1", (bundle / "results.csv").read_bytes(), count=1),
    )
    assert re.search(
        r"results\.csv, row \d+ .*: is 0\.00", jobs.here("verify", bundle, "--recompute", code=3).err
    )


def png(pixels, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG", **options)
    return stream.getvalue()


def pixels_of(path):
    with Image.open(path) as image:
        return np.array(image)


@pytest.mark.parametrize("job", ["positive-holdout"])
class TestPositiveHoldout:
    def test_another_encoder_and_library_version_make_no_difference(self, jobs, bundle, monkeypatch):
        save = Image.Image.save
        monkeypatch.setattr(
            Image.Image, "save", lambda *a, **k: save(*a, **k, compress_level=1, optimize=a[2] == "JPEG")
        )
        monkeypatch.setattr("PIL.__version__", "99.0")
        jobs.here("verify", bundle, "--recompute")

    def test_a_prediction_may_have_a_palette_and_must_show_what_was_scored(self, jobs, bundle):
        name = "predictions/candidate/south-01-1.png"
        mask = pixels_of(bundle / name)

        def save(image, **options):
            stream = io.BytesIO()
            image.save(stream, "PNG", **options)
            forge(bundle, name, stream.getvalue())

        reversed_indices = Image.fromarray(1 - mask)
        reversed_indices.putpalette([1, 1, 1, 0, 0, 0])
        save(reversed_indices)
        jobs.here("verify", bundle, "--recompute")
        save(Image.fromarray(mask), transparency=0)
        assert "opaque grey PNG" in jobs.here("verify", bundle, "--recompute", code=3).err

    def test_a_forged_mask_is_named(self, jobs, bundle):
        name = "frozen/masks/south-01-1.png"
        mask = pixels_of(bundle / name)
        mask[0, 0] = 1
        forge(bundle, name, png(mask))
        assert (
            f"{name}: its pixels differ" in jobs.here("verify", bundle, "--recompute", "--json", code=3).out
        )

    def test_a_rerun_needs_the_checkpoints_and_finds_a_forged_prediction(self, jobs, bundle, bundles):
        assert "The input models/reference" in jobs.process("verify", bundle, "--rerun", code=2).err
        rerun = "verify", bundle, "--rerun", "--inputs", bundles["study"] / "models", "--json"
        assert jobs.here(*rerun).json()["pixels_differing"] == 0
        name = "predictions/candidate/south-01-1.png"
        prediction = pixels_of(bundle / name)
        prediction[0, :3] ^= 1
        forge(bundle, name, png(prediction))
        verdict = jobs.here(*rerun, code=3).json()
        assert (verdict["pixels_differing"], verdict["pixels_at_threshold"]) == (3, 0)
        assert any("south-01-1.png: 3 pixels" in problem for problem in verdict["problems"])

    def test_a_missing_input_is_named_and_can_come_from_a_folder_or_the_store(
        self, jobs, bundle, bundles, tmp_path
    ):
        store = jobs.using(JOBS_STORE=bundles["study"] / "store")
        run = json.loads((bundle / "run.json").read_text())["run"]
        store.here("fetch", run, "fetched", "--with-inputs")
        assert {path.name for path in tmp_path.glob("fetched-inputs/models/*")} == {"reference", "candidate"}
        jobs.here("verify", "fetched", "--rerun", "--inputs", "fetched-inputs")
        store.here("verify", run, "--rerun")
        (bundle / "frozen/images/south-01-1.png").unlink()
        reseal(bundle)
        assert "candidates/images/south-01-1.png" in jobs.here("verify", bundle, "--recompute", code=2).err
        assert "south-01-1.png: missing" in store.here("verify", bundle, "--recompute", code=3).err


@every_job
def test_its_page_can_be_read_on_a_desktop_on_a_phone_and_on_paper(browser, axe, bundles, job):
    check_page(browser, axe, bundles[job] / "report.html")


def test_colour_keys_are_printed(browser, bundles):
    page = browser.new_page()
    page.goto((bundles["ink-validation"] / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('img, svg').forEach(picture => picture.remove())")
    assert ImageColor.getrgb(OUTSIDE) in printed_colours(page)


def test_the_keyboard_enlarges_a_crop_and_saves_a_plot(browser, bundles):
    page = browser.new_page(viewport=DESKTOP)
    page.goto((bundles["positive-holdout"] / "report.html").as_uri())
    with page.expect_download() as saved:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    assert saved.value.path().read_text(encoding="utf-8").startswith("<svg xmlns=")

    picture = page.locator(".picture").first
    width = picture.bounding_box()["width"]
    page.get_by_label("Enlarge").first.press("Space")
    assert picture.bounding_box()["width"] > 2 * width
