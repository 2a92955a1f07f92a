"""The S3 back end against what S3 and boto3 document, on a real MinIO."""

import json
import os
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from botocore.handlers import disable_signing

from services.errors import UnreachableError
from services.store import StoreWriteError
from tests.services.test_store import open_s3
from tests.support.link import Link
from tests.support.servers import Minio


class Bucket:
    """A new bucket, its store, and a plain client that goes behind the store's back."""

    def __init__(self, minio, monkeypatch, stack):
        self._monkeypatch, self._stack = monkeypatch, stack
        self.settings = minio.settings()
        self.name = self.settings["JOBS_STORE"].split("/")[2]
        self.client = stack.enter_context(minio.client())
        self.store = self.open()

    def open(self, **changes):
        return self._stack.enter_context(closing(open_s3(self._monkeypatch, self.settings | changes)))

    def open_as_stranger(self, *actions):
        """MinIO takes a bucket's policy for requests that are not signed."""
        arns = {"s3:ListBucket": f"arn:aws:s3:::{self.name}"}
        statements = [
            {
                "Effect": "Allow",
                "Principal": {"AWS": ["*"]},
                "Action": [action],
                "Resource": [arns.get(action, f"arn:aws:s3:::{self.name}/*")],
            }
            for action in actions
        ]
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        self.client.put_bucket_policy(Bucket=self.name, Policy=policy)
        store = self.open()
        store._client.meta.events.register("choose-signer.s3.*", disable_signing)
        return store


@pytest.fixture
def bucket(minio, monkeypatch):
    with ExitStack() as stack:
        yield Bucket(minio, monkeypatch, stack)


@pytest.fixture
def large_file(tmp_path, monkeypatch):
    monkeypatch.setattr("services.store.s3.PART_BYTES", 5 << 20)  # the least that S3 takes
    path = tmp_path / "large"
    path.write_bytes(os.urandom((5 << 20) + 1))
    return path


def test_a_bucket_is_created_in_the_region_that_is_set(require_program, tmp_path, monkeypatch):
    require_program("minio")
    server = Minio(tmp_path)
    server.environment["MINIO_SITE_REGION"] = "eu-west-2"
    settings = {
        "JOBS_STORE": "s3://regional",
        "AWS_ENDPOINT_URL": server.url,
        "AWS_ACCESS_KEY_ID": server.environment["MINIO_ROOT_USER"],
        "AWS_SECRET_ACCESS_KEY": server.environment["MINIO_ROOT_PASSWORD"],
        "AWS_DEFAULT_REGION": "eu-west-2",
    }
    bodies = []
    try:
        server.start()
        with closing(open_s3(monkeypatch, settings)) as store:
            events = store._client.meta.events
            events.register("before-send.s3.CreateBucket", lambda request, **_: bodies.append(request.body))
            store.create_bucket()
            store.create_bucket()
            assert store.create("a/b", b"x")
    finally:
        server.kill()
    assert b"<LocationConstraint>eu-west-2<" in bodies[0]  # MinIO would do without it, and AWS would not


def test_folder_markers_are_not_objects(bucket):
    bucket.store.create("bundles/one/inputs/a", b"x")
    for marker in ("bundles/", "bundles/one/", "bundles/one/inputs/", "bundles/one/empty/"):
        bucket.client.put_object(Bucket=bucket.name, Key=f"study/{marker}", Body=b"")
    assert bucket.store.keys("bundles/") == bucket.store.keys("bundles/one/") == ["bundles/one/inputs/a"]
    assert bucket.store.names("bundles/") == ["one"]


def test_with_versioning_a_deleted_key_is_absent_and_can_be_created_once_more(bucket):
    bucket.client.put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration={"Status": "Enabled"})
    store = bucket.store
    store.require_conditional_writes()
    store.create("a/b", b"first")
    store.delete("a/b")
    assert (store.read("a/b"), store.exists("a/b"), store.keys("a/")) == (None, False, [])
    assert [store.create("a/b", data) for data in (b"second", b"third")] == [True, False]
    assert store.read("a/b") == b"second"


def test_a_bucket_with_object_lock_takes_every_kind_of_write(bucket, large_file):
    name = f"locked-{uuid.uuid4().hex}"
    rule = {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}
    bucket.client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    bucket.client.put_object_lock_configuration(
        Bucket=name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    store = bucket.open(JOBS_STORE=f"s3://{name}")
    store.require_conditional_writes()
    assert store.create("a/small", b"one") and store.create("a/large", large_file)
    store.replace("a/small", b"two")
    store.delete("a/large")
    assert store.keys("a/") == ["a/small"] and store.read("a/small") == b"two"
    versions = bucket.client.list_object_versions(Bucket=name, Prefix="a/")["Versions"]
    assert len(versions) == 3  # the lock keeps them all


def test_a_file_in_parts_is_created_once_and_leaves_no_parts_behind(bucket, large_file, monkeypatch):
    store = bucket.store
    first = large_file.read_bytes()
    assert store.create("a/large", large_file) and not store.create("a/large", large_file)
    large_file.write_bytes(first[::-1])
    monkeypatch.setattr(store, "exists", lambda key: False)  # as when a rival ends first
    assert not store.create("a/large", large_file)
    assert store.read("a/large") == first
    uploads = bucket.client.list_multipart_uploads(Bucket=bucket.name, Prefix="study/a/large")
    assert "Uploads" not in uploads


def test_a_body_that_breaks_off_is_read_again_from_its_start(bucket, minio):
    content = os.urandom(24 << 20)  # more than the sockets hold
    bucket.store.create("a/b", content)
    link = Link(minio.port)
    store = bucket.open(AWS_ENDPOINT_URL=f"http://127.0.0.1:{link.port}")
    starts = []

    def consume(stream):
        starts.append(stream.read(10))
        if len(starts) == 1:
            link.reset_all()
        return starts[-1] + stream.read()

    try:
        assert store.exists("a/b")
        assert store.scan("a/b", consume) == content and len(starts) == 2
    finally:
        link.kill()


def test_what_is_forbidden_never_passes_for_absent(bucket):
    bucket.store.create("a/b", b"x")
    store = bucket.open_as_stranger("s3:PutObject")
    for request in (store.read, store.exists):
        with pytest.raises(UnreachableError, match="cannot be reached"):
            request("a/b")
    with pytest.raises(UnreachableError, match="s3:ListBucket"):
        store.keys("a/")


def test_a_store_that_refuses_to_delete_says_so_and_can_still_publish(bucket):
    store = bucket.open_as_stranger("s3:GetObject", "s3:PutObject", "s3:ListBucket")
    store.require_conditional_writes()
    store.create("a/b", b"x")
    with pytest.raises(StoreWriteError, match="refuses to delete"):
        store.delete("a/b")


def test_a_missing_bucket_is_not_a_missing_object(bucket):
    with pytest.raises(UnreachableError, match="no such bucket"):
        bucket.open(JOBS_STORE="s3://no-such-bucket").exists("a/b")


@pytest.mark.parametrize(("hours", "words"), [(1, "60 minutes ahead of"), (-1, "60 minutes behind")])
def test_a_clock_that_s3_refuses_is_named(bucket, hours, words):
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=hours)):
        for request in (bucket.store.read, bucket.store.exists):
            with pytest.raises(UnreachableError, match=f"clock is {words}"):
                request("a/b")


@pytest.mark.parametrize("minutes", [10, -10])
def test_the_stores_time_is_not_the_hosts(bucket, minutes):
    bucket.store.create("a/b", b"x")
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=minutes)):
        time = bucket.open().now()
    assert abs(time - bucket.store.entry("a/b").modified) < timedelta(minutes=2)


def test_a_listing_calls_nothing_absent_that_is_there_and_stops_when_it_settles_little(bucket, monkeypatch):
    store = bucket.store
    names = [f"{number:03}" for number in range(100)]
    stored = {"010", "050", "060", "061", "062", "090"}
    for name in stored:
        store.create(f"results/{name}", b"")
    assert store.surely_absent("results/", names) == set(names) - stored

    pages = store._pages
    monkeypatch.setattr(store, "_pages", lambda **arguments: pages(**arguments, MaxKeys=2))
    assert store.surely_absent("results/", names) == set(names[:61]) - stored
