"""The commands and the Python of the tutorial, the guides and the first pages work as pasted."""

import json
import os
import re
import shlex
import shutil
from contextlib import chdir
from unittest import mock

import pytest

from services.digests import digest_bytes
from tests.support.inline_pool import InlinePool
from tests.support.program import ROOT, Program, clean_environment


class Reader:
    """Pastes a page's blocks of shell and Python, in order. All of it runs in this process."""

    def __init__(self, jobs):
        self.jobs = jobs
        self.names = {}  # those that the page's Python has defined
        self.printed = ""

    def follow(self, page, first_only=False):
        blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
        assert blocks
        for language, block in blocks[:1] if first_only else blocks:
            if language == "python":
                self._run_python(block)
                continue
            for line in block.replace("\\\n", "").splitlines():
                self._run_command(*shlex.split(line, comments=True))
        return self

    def read(self, path):
        return json.loads((self.jobs.folder / path).read_text())

    def _run_command(self, program, *arguments):
        if program == "cd":
            self.jobs = self.jobs.using(self.jobs.folder.joinpath(*arguments))
            return
        assert program == "holdout-jobs"
        with mock.patch("jobs.cli.demo._run", self._run_step_of_demo):
            self.printed += self.jobs(*map(self._fill_in, arguments)).out

    def _run_step_of_demo(self, arguments, folder):
        self.jobs.using(folder.absolute())(*arguments)

    def _fill_in(self, word):
        if word == "RUN":
            return self.read("report/run.json")["run"]
        if word == "ID":
            return digest_bytes((self.jobs.folder / "demo-bootstrap/results/SHA256SUMS").read_bytes())
        return word

    def _run_python(self, block):
        with (
            mock.patch.dict(os.environ, self.jobs.environment, clear=True),
            mock.patch("jobs.runtime.local.Pool", InlinePool),
            chdir(self.jobs.folder),
        ):
            exec(block, self.names)


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    return Reader(Program(folder, clean_environment(JOBS_STORE=folder / "store"))).follow("tutorial.md")


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture
def reader(jobs, shared_store):
    """Several pages start from one demo, which is then computed only once."""
    return Reader(jobs.using(JOBS_STORE=shared_store))


def test_the_tutorials_commands_work_as_pasted(tutorial):
    report = tutorial.read("report/positive-evaluation-report.json")
    iou = report["intervals"]["results"]["candidate"]["pixel_iou"]
    assert (report["samples"], iou["clusters"]) == (36, 12)
    assert 0.3 < iou["ci"][0] < iou["estimate"] < iou["ci"][1]


@pytest.mark.parametrize("page", ["ledger.md", "errata.md"])
def test_a_page_that_goes_on_from_the_tutorial_works(tutorial, page):
    assert Reader(tutorial.jobs).follow(page).printed


@pytest.mark.parametrize(("page", "setting"), [("objects.md", "objects"), ("failures.md", "slices")])
def test_a_page_that_replaces_the_tutorials_registration_works(tutorial, jobs, page, setting):
    for name in ("holdout", "training", "model"):
        shutil.copytree(tutorial.jobs.folder / name, jobs.folder / name)
    assert Reader(jobs).follow(page, first_only=True).read("protocol.json")[setting]


def test_the_page_on_labelling_writes_kits_for_the_tutorials_crops(tutorial):
    Reader(tutorial.jobs).follow("labelling.md", first_only=True)
    assert (tutorial.jobs.folder / "kits/bo/kit.json").is_file()


def test_a_studys_owner_ends_with_a_file_that_verifies(reader, tutorial):
    def copy_the_tutorials_files(folder):  # and do not train its model a second time
        for name in ("new-images", "training-images", "model"):
            shutil.copytree(tutorial.jobs.folder / name, folder / name)
        shutil.copy(tutorial.jobs.folder / "labels.geojson", folder)

    with mock.patch("jobs.demo.raw_files.write_raw_files", copy_the_tutorials_files):
        reader.follow("guides/study-owner.md")
    assert reader.read("report/positive-evaluation-report.json")["samples"] == 36
    assert "passed" in reader.jobs("verify", "result.zip").out


def test_a_gis_analyst_gets_the_demos_areas_from_the_bare_raster(reader):
    reader.follow("guides/gis-analyst.md")
    assert (
        reader.read("area/results.json")["classes"] == reader.read("demo-area/area/results.json")["classes"]
    )
    assert (reader.jobs.folder / "sample/for-labellers/units.gpkg").is_file()


def test_the_page_on_sampled_tiles_registers_its_sample(reader):
    protocol = reader.follow("design.md").read("protocol.json")
    assert len(protocol["design"]["crops"]) == 120


def test_a_notebook_user_publishes_the_figure_that_they_explored(reader):
    names = reader.follow("guides/notebook-user.md").names
    explored = names["found"]["recall"]
    published = names["done"].report["estimates"]["mean_caught"]
    assert [published["estimate"], *published["ci"]] == pytest.approx([explored.estimate, *explored.ci])


@pytest.mark.parametrize("page", ["guides/reviewer.md", "verifying.md"])
def test_a_reviewer_recomputes_a_bundle(reader, page):
    assert "passed (recompute)" in reader.follow(page).printed


def test_the_python_page_ends_with_a_verdict_that_passed(reader):
    assert reader.follow("python.md").names["verdict"].passed


@pytest.mark.parametrize("page", ["commands.md", "glossary.md", "architecture.md"])
def test_a_page_for_looking_things_up_starts_with_a_command_that_runs(reader, page):
    assert reader.follow(page).printed


def test_every_link_of_the_manual_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\(([^):]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
