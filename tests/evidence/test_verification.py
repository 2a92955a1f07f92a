"""Signatures, the record of checks and the ledger, on the toy job."""

import base64
import io
import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jobs.evidence.checks import published_runs
from jobs.evidence.figures import file_differences, value_differences
from jobs.evidence.pages import page_differences
from jobs.inference.decisions import compare_predictions
from jobs.inference.model import Model
from jobs.registry import JOBS, Entry
from jobs.reports.page import data_url
from jobs.runtime.history import read_history
from jobs.runtime.ledger import Look, record_look
from jobs.runtime.runs import now
from services.digests import digest_bytes, digest_json
from services.store import DirectoryStore
from tests.support import toy
from tests.support.forgery import forge, forge_document
from tests.support.program import WITH_TEST_HOOKS
from tests.support.rig import Rig
from tests.support.servers import free_port


@pytest.fixture
def laptop(tmp_path):
    with Rig(tmp_path, s3=False, redis=False) as rig:
        yield rig


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """The folder of one toy run, with its store and its bundle, `out`."""
    with Rig(tmp_path_factory.mktemp("published"), s3=False, redis=False) as rig:
        rig.new_run(count=2).submit("--out=out")
    return rig.folder


@pytest.fixture
def out(published, tmp_path, monkeypatch):
    """A copy of that bundle. The `jobs` fixture has a copy of its store."""
    monkeypatch.setitem(JOBS, "toy", Entry("tests.support.toy:TOY", ""))
    shutil.copytree(published / "store", tmp_path / "store")
    return shutil.copytree(published / "out", tmp_path / "out")


def rewrite_run_file(bundle, change):
    forge_document(bundle, "run.json", change)


def test_a_signature_binds_the_id_to_the_key_that_the_reader_supplies(laptop, tmp_path):
    jobs, out = laptop.jobs, tmp_path / "out"
    jobs.here("keygen", "ours")
    jobs.here("keygen", "theirs")
    assert "already exists" in jobs.here("keygen", "ours", code=2).err
    assert (tmp_path / "ours.key").stat().st_mode & 0o077 == 0
    run = laptop.new_run(count=2)
    assert "JOBS_SIGNING_KEY" in run.submit(jobs=jobs.using(JOBS_SIGNING_KEY="ours.pub"), code=2).err
    run.submit("--out=out", jobs=jobs.using(JOBS_SIGNING_KEY="ours.key"))

    envelope = json.loads((out / "signature.dsse.json").read_text())
    payload, kind = base64.b64decode(envelope["payload"]), b"application/vnd.in-toto+json"
    signed = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    load_pem_public_key((tmp_path / "ours.pub").read_bytes()).verify(
        base64.b64decode(envelope["signatures"][0]["sig"]), signed
    )
    assert json.loads(payload)["subject"][0]["digest"]["sha256"] == digest_bytes(
        (out / "SHA256SUMS").read_bytes()
    )

    for target in ("out", run.id):
        assert "signed the bundle's id" in jobs.here("verify", target, "--key=ours.pub").out
        assert "not made with the key" in jobs.here("verify", target, "--key=theirs.pub", code=3).err
    signature = (out / "signature.dsse.json").rename(tmp_path / "kept")
    assert "signature.dsse.json: missing" in jobs.here("verify", "out", "--key=ours.pub", code=3).err
    forge(out, "sum.json", b'{"total": 7}')
    signature.rename(out / "signature.dsse.json")
    assert "does not sign this bundle's id" in jobs.here("verify", "out", "--key=ours.pub", code=3).err
    (out / "signature.dsse.json").write_text("[]")
    assert "not an in-toto statement" in jobs.here("verify", "out", code=3).err

    (stored,) = (key for key in laptop.store.keys("bundles/") if key.endswith("/signature.dsse.json"))
    laptop.store.replace(stored, laptop.store.read(stored) + b"\n")
    assert "signature.dsse.json: changed" in jobs.here("verify", run.id, code=3).err
    laptop.store.delete(stored)
    assert "signature.dsse.json: missing" in jobs.here("verify", run.id, code=3).err


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (lambda spec: spec.update(method_version=0), 2, "does not have method version 0 of toy"),
        (lambda spec: spec.update(job="os:system"), 2, "does not have method version 1 of os:system"),
        (lambda spec: spec["parameters"].update(count=3), 3, "sum.json, total: is 1, and recomputes as 5"),
        (lambda spec: spec["parameters"].update(count="many"), 3, "cannot be computed"),
    ],
)
def test_an_unknown_method_or_a_rewritten_spec_is_never_a_pass(jobs, out, change, code, message):
    rewrite_run_file(out, lambda document: change(document["spec"]))
    assert "not the hash of the spec" in jobs.here("verify", out, code=3).err
    rewrite_run_file(out, lambda document: document.update(run=digest_json(document["spec"])))
    assert message in jobs.here("verify", out, "--recompute", code=code).err


@pytest.mark.parametrize("number", [10**30, float("nan")])
def test_a_spec_that_has_no_hash_fails_with_a_message(jobs, out, number):
    rewrite_run_file(out, lambda document: document["spec"]["parameters"].update(count=number))
    assert "run.json, spec: is not that of any run" in jobs.here("verify", out, code=3).err


@pytest.mark.parametrize(
    ("place", "value"), [("summary", 0.99), ("spec", 0.99), ("recorded", [0.99]), ("remembered", "0.99")]
)
def test_a_figure_that_was_added_to_the_run_file_is_named(jobs, out, place, value):
    rewrite_run_file(out, lambda document: document[place].update(recall=value))
    assert f"run.json, {place}.recall: is " in jobs.here("verify", out, "--recompute", code=3).err


def test_padding_cannot_hide_the_end_of_a_file(jobs, out, monkeypatch):
    monkeypatch.setattr("jobs.evidence.comparing.MAX_DOCUMENT_BYTES", 1000)
    forge(out, "sum.json", (out / "sum.json").read_bytes().ljust(2000) + b'{"total": 7}')
    assert "sum.json: has 2,012 bytes" in jobs.here("verify", out, "--recompute", code=3).err


def test_a_check_with_a_readers_id_records_the_bundles_health_and_not_the_readers_slip(jobs, out, tmp_path):
    run = json.loads((out / "run.json").read_text())["run"]
    (stored,) = tmp_path.glob("store/bundles/*")
    jobs.here("verify", run, "--expect", "0" * 64, code=3)
    assert jobs.here("status", run, "--json").json()["verification"] == "passed"
    (stored / "sum.json").unlink()
    jobs.here("verify", run, "--expect", stored.name, code=3)
    assert jobs.here("status", run, "--json").json()["verification"] == "failed"


def lose_a_library(*_):
    raise ImportError("libexpat.so.1: cannot open shared object file")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stages": [replace(toy.SQUARE, version=2), toy.ADD]}, "method version 1 of the stage square"),
        ({"plan": lose_a_library}, "A library cannot be loaded here: libexpat"),
    ],
)
def test_what_the_verifier_lacks_is_not_blamed_on_the_bundle(jobs, out, monkeypatch, change, message):
    monkeypatch.setattr(toy, "TOY", replace(toy.TOY, **change))
    assert message in jobs.here("verify", out, "--recompute", code=2).err


def test_a_failure_names_the_libraries_that_differ_from_the_publishers(jobs, out):
    forge(out, "sum.json", b'{"total": 7}')
    assert "made with" not in jobs.here("verify", out, "--recompute", code=3).err
    rewrite_run_file(out, lambda document: document["environment"].update(numpy="1.0"))
    assert f"with numpy 1.0 (here {np.__version__})" in jobs.here("verify", out, "--recompute", code=3).err


def test_a_rerun_with_no_inference_says_so(jobs, out):
    assert "no inference to repeat" in jobs.here("verify", out, "--rerun").out.partition("Not established")[2]


def test_rewritten_line_endings_are_named_as_the_cause(jobs, out):
    (out / "SHA256SUMS").write_bytes((out / "SHA256SUMS").read_bytes().replace(b"\n", b"\r\n"))
    assert "Windows line endings" in jobs.here("verify", out, code=3).err


def test_a_deeper_check_that_could_not_be_made_puts_off_no_other(jobs, out, tmp_path):
    run = json.loads((out / "run.json").read_text())["run"]
    jobs.here("verify", run, "--recompute", "--inputs=nowhere", code=2)
    assert published_runs(DirectoryStore(tmp_path / "store"), "hashes") == [(run, None)]


def test_gc_keeps_a_bundle_that_was_once_checked_although_its_records_are_gone(jobs, out, tmp_path):
    jobs.here("verify", "--all")
    for name in ("commits", "runs"):
        shutil.rmtree(tmp_path / "store" / name)
    for path in tmp_path.glob("store/bundles/**/*"):
        os.utime(path, (0, 0))
    assert "bundles/" not in jobs.here("gc", "--dry-run").out
    assert "has vanished" in jobs.here("verify", "--all", code=3).err
    shutil.rmtree(tmp_path / "store/checks")
    assert "bundles/" in jobs.here("gc", "--dry-run").out


def test_status_shows_what_the_store_knows_while_the_broker_is_down(jobs, out, monkeypatch):
    monkeypatch.setattr("services.retries.FIRST_CONTACT_SECONDS", 0)
    jobs = jobs.using(JOBS_BROKER=f"redis://127.0.0.1:{free_port()}")
    done = jobs.here("status", "--json", code=5)
    assert done.json()[0]["state"] == "published" and "cannot be reached" in done.err
    assert "published" in jobs.here("status", done.json()[0]["run"], "--wait").out


def test_verify_all_goes_stalest_first_and_only_ever_adds_to_the_record(laptop):
    jobs, store = laptop.jobs, laptop.store
    first, second = laptop.new_run(count=2), laptop.new_run(count=2)
    for run in (first, second):
        run.submit()
    jobs.here("verify", first.id)
    assert [verdict["run"] for verdict in jobs.here("verify", "--all", "--json").json()] == [
        second.id,
        first.id,
    ]

    key, before = first.bundle().prefix + "sum.json", store.keys("checks/")
    sound = store.read(key)
    store.replace(key, b"{}")
    assert "1 of 2 bundles passed" in jobs.here("verify", "--all", code=3).out
    assert first.status()["verification"] == "failed" and store.read(key) == b"{}"
    assert "sum.json: changed" in first.submit(code=3).err
    store.replace(key, sound)
    for name in store.keys(second.bundle().prefix):
        store.delete(name)
    assert "SHA256SUMS: missing" in jobs.here("verify", "--all", code=3).err
    assert [run.status()["verification"] for run in (first, second)] == ["passed", "failed"]
    assert set(before) < set(store.keys("checks/")) and len(store.keys("checks/")) == 7


def test_a_report_lists_the_other_looks_at_its_items_even_those_that_failed(laptop, tmp_path):
    def page(count, *options, salt="salt", code=0):
        laptop.jobs("submit", "toy", salt, f"--count={count}", f"--out={salt}-{count}", *options, code=code)
        return "" if code else (tmp_path / f"{salt}-{count}/report.html").read_text()

    for name in ("salt", "pepper"):
        (tmp_path / name).write_text(name)
    first = page(2)
    assert "holds no earlier look" in first and "knows only this store" in first and "declared" in first
    laptop.notes.order("refuse-add")
    page(3, code=2)
    laptop.notes.lift("refuse-add")
    items = {"images": [digest_bytes(b"salt")]}
    record_look(
        laptop.store,
        Look(
            kind="registration",
            id="1" * 64,
            job="register",
            time=now(),
            items=items,
            conditions={"protocol": "<i>"},
        ),
    )
    assert "holds no earlier look" in page(4, salt="pepper")

    assert "3 earlier looks" in (last := page(5)) and "&lt;i&gt;" in last
    looks = json.loads((tmp_path / "salt-5/run.json").read_text())["history"]["earlier_looks"]
    assert [look["outcome"] for look in looks] == ["published", "failed; shards done: square 3", "registered"]
    assert len(laptop.jobs.here("status", looks[0]["id"], "--json").json()["other_looks"]) == 3


OWN = {
    "job": "evaluate",
    "items": {"images": ["a"], "labels": ["first"]},
    "conditions": {"protocol": "p", "mask": "m"},
}


@pytest.mark.parametrize(
    ("other", "differences"),
    [
        ({"conditions": {"protocol": "p"}}, [{"mask": "none"}]),
        ({}, [{"inputs or options": "others"}]),
        ({"items": {"images": ["a"], "labels": ["second"]}}, [{"labels": "others"}]),
        ({"job": "both", "items": {"images": ["a"], "labels": ["second"]}}, [{"labels": "others"}]),
        ({"job": "freeze", "items": {"images": ["a", "b"], "labels": ["first"]}, "conditions": {}}, []),
        ({"items": {"images": ["b"], "labels": ["second"]}}, []),
    ],
)
def test_every_other_run_on_the_items_is_a_look_unless_it_is_a_step_of_this_one(tmp_path, other, differences):
    store = DirectoryStore(tmp_path)
    for run, fields in (("1" * 64, OWN | other), ("2" * 64, OWN)):
        record_look(store, Look(kind="run", id=run, time=now(), **fields))
    assert [look.differences for look in read_history(store, "2" * 64).earlier_looks] == differences


def test_a_report_says_that_an_entry_of_the_ledger_has_vanished(jobs, out, tmp_path):
    (entry,) = tmp_path.glob("store/ledger/*")
    entry.unlink()
    jobs.using(PYTHONPATH=WITH_TEST_HOOKS)("submit", "toy", "out/inputs/salt.txt", "--count=1", "--out=next")
    page = (tmp_path / "next/report.html").read_text()
    assert "is missing or corrupt" in page and "holds no earlier look" not in page


def picture(shade, **options):
    Image.new("L", (2, 2), shade).save(stream := io.BytesIO(), "PNG", **options)
    return stream.getvalue()


def test_a_page_may_differ_in_nothing_but_the_encoding_of_its_pictures():
    def page(*urls, space=" "):
        return "".join(f'<img{space}src="{url}">' for url in urls)

    dark, light = data_url(picture(0)), data_url(picture(255))
    assert not list(page_differences(page(data_url(picture(0, compress_level=0))), page(dark), "p"))
    for forged in (
        page(dark, dark),
        page(dark, "data:image/…"),
        page(dark, "data:image/png;base64,A"),
        page(dark, light, space="\N{NO-BREAK SPACE}"),
    ):
        assert list(page_differences(forged, page(dark, light), "p"))


def test_an_intervals_end_near_zero_survives_another_last_bit_of_its_margin():
    here, there = 0.1 - 0.099999, 0.1 - np.nextafter(0.099999, 1).item()
    assert not list(value_differences({"low": there}, {"low": here}, "f, "))


def test_a_pixel_at_the_threshold_is_told_apart_from_a_changed_one():
    model = Model(checkpoint="0" * 64, description=None, threshold=0.5, size=(3, 1), batch_size=1)
    logits = np.array([[[[2e-5, 4.0, -4.0]]]], np.float32)
    rounding = compare_predictions(model, ["a"], logits, [np.array([[0, 1, 0]], np.uint8)])
    assert (rounding.differing, rounding.at_threshold, rounding.faults) == (1, 1, [])
    changed = compare_predictions(model, ["a"], logits, [np.array([[0, 1, 1]], np.uint8)])
    assert (changed.differing, changed.at_threshold, len(changed.faults)) == (2, 1, 1)


@given(st.floats(1e-9, 1e9))
def test_only_the_last_bits_of_a_fraction_may_differ(value):
    assert not list(value_differences({"x": np.nextafter(value, 0).item()}, {"x": value}, "f, "))
    for forged in (value * (1 + 1e-8), None, str(value), True):
        assert len(list(value_differences({"x": forged}, {"x": value}, "f, "))) == 1
    assert list(value_differences({"n": 10**15 + 1}, {"n": 10**15}, "f, "))


@pytest.mark.parametrize("forged", ["0.\N{BENGALI DIGIT FOUR}1", "0.4_1"])
def test_a_cell_that_only_python_reads_as_the_figure_is_named(forged):
    assert list(file_differences(b"recall\n0.410\n", b"recall\n0.41\n", "a.csv")) == []
    assert list(file_differences(f"recall\n{forged}\n".encode(), b"recall\n0.41\n", "a.csv"))
