"""Signatures, the record of checks and the ledger, on the toy job."""

import base64
import json

import numpy as np
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from hypothesis import given
from hypothesis import strategies as st

from jobs.evidence.figures import value_differences
from jobs.inference.comparison import compare_predictions
from jobs.inference.spec import Model
from jobs.runtime.ledger import Look, record_look
from jobs.runtime.runs import now
from services.digests import digest_bytes, digest_json
from tests.support.forgery import forge
from tests.support.rig import Rig


@pytest.fixture
def laptop(tmp_path):
    with Rig(tmp_path, s3=False, redis=False) as rig:
        yield rig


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


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (lambda spec: spec.update(method_version=0), 2, "does not have method version 0 of toy"),
        (lambda spec: spec.update(job="os:system"), 2, "does not have method version 1 of os:system"),
        (lambda spec: spec["parameters"].update(count=3), 3, "sum.json, total: is 1, and recomputes as 5"),
        (lambda spec: spec["parameters"].update(count="many"), 3, "cannot be computed"),
    ],
)
def test_a_retired_method_or_a_rewritten_spec_is_never_a_pass(laptop, tmp_path, change, code, message):
    laptop.new_run(count=2).submit("--out=out")
    document = json.loads((tmp_path / "out/run.json").read_text())
    change(document["spec"])
    forge(tmp_path / "out", "run.json", json.dumps(document).encode())
    assert "not the hash of the spec" in laptop.jobs.here("verify", "out", code=3).err
    forge(
        tmp_path / "out", "run.json", json.dumps(document | {"run": digest_json(document["spec"])}).encode()
    )
    assert message in laptop.jobs("verify", "out", "--recompute", code=code).err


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


def test_a_pixel_at_the_threshold_is_told_apart_from_a_changed_one():
    model = Model(checkpoint="0" * 64, architecture=None, threshold=0.5, size=(3, 1), batch_size=1)
    logits, repeated = np.array([[[2e-5, 4.0, -4.0]]], np.float32), np.array([[[1, 1, 0]]], np.uint8)
    rounding = compare_predictions(model, ["a"], logits, repeated, [np.array([[0, 1, 0]], np.uint8)])
    assert (rounding.differing, rounding.at_threshold, rounding.faults) == (1, 1, [])
    changed = compare_predictions(model, ["a"], logits, repeated, [np.array([[0, 1, 1]], np.uint8)])
    assert (changed.differing, changed.at_threshold, len(changed.faults)) == (2, 1, 1)


@given(st.floats(1e-9, 1e9))
def test_only_the_last_bits_of_a_fraction_may_differ(value):
    assert not list(value_differences({"x": np.nextafter(value, 0).item()}, {"x": value}, "f, "))
    for forged in (value * (1 + 1e-9), None, str(value), True):
        assert len(list(value_differences({"x": forged}, {"x": value}, "f, "))) == 1
    assert list(value_differences({"n": 10**15 + 1}, {"n": 10**15}, "f, "))
