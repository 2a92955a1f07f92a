"""Makes the code in this process behave as a later release would: another name, and other words."""

import importlib
import pkgutil
import sys

import jinja2

import jobs
from jobs.evidence.methods import EARLIER_RELEASES
from jobs.notes.note import WORDINGS
from jobs.registry import JOBS
from jobs.reports import page
from jobs.runtime.job import find_job
from services import VERSION

NEW_WORDS = "In other words"


def all_wordings():
    for module in pkgutil.walk_packages(jobs.__path__, "jobs."):
        if module.name.endswith("wordings"):
            importlib.import_module(module.name)
    for name in JOBS:
        find_job(name)
    return WORDINGS


def reword_everything(monkeypatch):
    """Every sentence of every result file, and the template that every page extends."""
    for wording in all_wordings().values():
        monkeypatch.setitem(vars(wording), "template", f"{NEW_WORDS}: {wording.template}")
    # The one environment outlives the test, so it must be made first, and then get its own loader back.
    templates = page.environment()
    load = page._load_template
    reworded = jinja2.FunctionLoader(lambda name: load(name).replace("Provenance", NEW_WORDS))
    monkeypatch.setattr(templates, "loader", reworded)
    monkeypatch.setattr(templates, "cache", {})


def rename_release(monkeypatch, name="99.0.0"):
    importlib.import_module("jobs.evidence.deep_check")
    monkeypatch.setitem(EARLIER_RELEASES, VERSION, {job: find_job(job).version for job in JOBS})
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("jobs.") and getattr(module, "VERSION", None) == VERSION:
            monkeypatch.setattr(module, "VERSION", name)
