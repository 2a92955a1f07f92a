"""A wheel and a git URL each install outside the checkout, and run the main job there.

Nothing is downloaded: the new environment borrows its libraries from this one.
"""

import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.program import ROOT, clean_environment
from tests.support.studies import Study

PACKAGES = ("jobs", "services", "worker")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def run(*command, folder, **settings):
    environment = clean_environment(PIP_DISABLE_PIP_VERSION_CHECK=1, **settings)
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_of_packages(folder):
    names = set()
    for package in PACKAGES:
        for path in (folder / package).rglob("*"):
            if path.is_file():
                names.add(path.relative_to(folder).as_posix())
    return names


@pytest.fixture(scope="module")
def repository(require_program, tmp_path_factory):
    """A repository of today's source, whether or not that has been committed."""
    git = require_program("git")
    folder = tmp_path_factory.mktemp("repository")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for arguments in (["init"], ["add", "."], ["commit", "--message=Source"]):
        run(git, *author, *arguments, folder=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, repository, folder=folder)
    (path,) = folder.glob("*.whl")
    return path


def new_environment(folder):
    """Returns its folder of programs. A folder that a .pth file names gives its libraries, but its own .pth
    files are not read, and so the checkout, which is installed through one, stays out of reach."""
    venv.create(folder, symlinks=True)
    (own,) = folder.glob("lib/*/site-packages")
    borrowed = [entry for entry in sys.path if Path(entry).name == "site-packages"]
    (own / "borrowed.pth").write_text("\n".join(borrowed))
    return folder / "bin"


def test_the_wheel_holds_every_module_template_script_and_style(repository, wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == files_of_packages(repository)
    assert {"jobs/rating/web/templates/rater.js", "jobs/reports/templates/base.css"} <= held


@pytest.mark.parametrize("source", ["wheel", "repository"])
def test_it_installs_elsewhere_and_evaluates_a_holdout(request, tmp_path, source):
    path = request.getfixturevalue(source)
    requirement = path if source == "wheel" else f"git+{path.as_uri()}"
    programs = new_environment(tmp_path / "environment")
    python = programs / "python"
    install = "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", requirement
    run(python, *install, folder=tmp_path)
    location = run(python, "-c", "import jobs; print(jobs.__file__)", folder=tmp_path)
    assert Path(location.strip()).is_relative_to(programs.parent)

    study = tmp_path / "study"
    study.mkdir()
    Study(study).declare_predictions()
    submit = "submit", "positive-holdout", "--out=report", "--workers=1", "--json"
    report = run(programs / "holdout-jobs", *submit, folder=study, JOBS_STORE=tmp_path / "store")
    assert json.loads(report) == json.loads((study / "report/positive-evaluation-report.json").read_text())
    assert 'class="answer"' in (study / "report/report.html").read_text(encoding="utf-8")
