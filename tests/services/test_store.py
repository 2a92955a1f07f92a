"""One contract for both back ends."""

import errno
import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from pydantic import BaseModel

from services.blobs import Blobs, LostBlobError, blob_key
from services.errors import InputError, JobsError, MismatchError, UnreachableError
from services.records import CorruptRecordError, create_record, read_record
from services.settings import Settings
from services.store import DirectoryStore, StoreWriteError, open_store
from tests.support.servers import free_port


def open_s3(monkeypatch, settings, **options):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return open_store(Settings(store=settings["JOBS_STORE"], **options))


@pytest.fixture(params=["directory", "s3"])
def store(request, tmp_path, monkeypatch):
    if request.param == "directory":
        yield DirectoryStore(tmp_path / "store")
        return
    store = open_s3(monkeypatch, request.getfixturevalue("minio").settings())
    yield store
    store.close()


class Note(BaseModel):
    text: str


def test_an_object_is_created_once_and_read_back(store, tmp_path):
    (tmp_path / "file").write_bytes(b"first")
    assert store.create("a/b ü+%", tmp_path / "file")
    assert not store.create("a/b ü+%", b"second")
    assert store.read("a/b ü+%") == b"first"
    assert store.digest("a/b ü+%") == hashlib.sha256(b"first").hexdigest()
    assert store.keys("a/") == ["a/b ü+%"]
    assert store.download("a/b ü+%", tmp_path / "new" / "copy")
    assert (tmp_path / "new" / "copy").read_bytes() == b"first"


def test_an_absent_object_differs_from_an_empty_one(store, tmp_path):
    store.create("a/empty", b"")
    assert (store.read("a/empty"), store.exists("a/empty")) == (b"", True)
    assert (store.read("a/none"), store.exists("a/none"), store.digest("a/none")) == (None, False, None)
    assert not store.download("a/none", tmp_path / "copy")
    assert store.keys("b/") == []


def test_an_object_can_be_replaced_and_deleted_twice(store):
    store.replace("a/b", b"one")
    store.replace("a/b", b"two")
    assert store.read("a/b") == b"two"
    store.delete("a/b")
    store.delete("a/b")
    assert not store.exists("a/b")


def test_a_race_to_create_has_one_winner(store):
    for round_number in range(5):
        key = f"race/{round_number}"
        with ThreadPoolExecutor(8) as threads:
            won = list(threads.map(store.create, [key] * 8, [bytes([each]) for each in range(8)]))
        assert sum(won) == 1
        assert store.read(key) == bytes([won.index(True)])


def test_a_listing_goes_past_one_page_and_keeps_to_its_prefix(store):
    keys = [f"many/{number:04}" for number in range(1005)]
    store.each(lambda key: store.create(key, b"x", durable=False), [*keys, "many-more/1"])
    assert store.keys("many/") == keys
    assert store.names("many/") == [key.removeprefix("many/") for key in keys]
    assert store.present("many/", ["0000", "000x", "0999", "1004", "2000"]) == {"0000", "0999", "1004"}


def test_chosen_folders_are_listed_whole_wherever_a_page_ends(store, monkeypatch):
    if not isinstance(store, DirectoryStore):
        monkeypatch.setattr(store, "_pages", partial(store._pages, MaxKeys=3))
    sizes = {"a": 2, "a-b": 1, "b": 7, "c": 4, "d": 3, "e": 1}
    keys = ["top/loose", "top-more/a/g1/0"]
    for name, size in sizes.items():
        keys += [f"top/{name}/g{number // 2}/{number}" for number in range(size)]
    store.each(lambda key: store.create(key, b"x", durable=False), keys)
    for names in ([], ["e", "a"], ["b", "bb", "d", "z"], list(sizes)):
        expected = {name: store.entries(f"top/{name}/") for name in names}
        assert store.entries_by_folder("top/", names) == expected


@pytest.mark.parametrize(("lease", "seconds"), [(1, 5), (4, 6), (60, 30)])
def test_a_silent_bucket_is_waited_on_for_a_lease_and_a_half(minio, monkeypatch, lease, seconds):
    with closing(open_s3(monkeypatch, minio.settings(), lease_seconds=lease)) as store:
        assert store._client.meta.config.read_timeout == seconds


@pytest.mark.parametrize("key", ["../outside", "/absolute", "a//b", "a/./b", "a\\b", "a\nb", ""])
def test_a_key_cannot_leave_the_store(store, key):
    with pytest.raises(ValueError, match="not a store key"):
        store.create(key, b"x")


def test_a_corrupt_blob_is_set_aside_and_can_be_written_again(store):
    with Blobs(store) as blobs:
        digest = blobs.put(b"sound")
        store.replace(blob_key(digest), b"rotten")
        with pytest.raises(LostBlobError):
            blobs.path(digest)
        assert [store.read(key) for key in store.keys("quarantine/")] == [b"rotten"]
        blobs.put(b"sound")
        assert blobs.path(digest).read_bytes() == b"sound"


def test_a_file_that_changes_during_submission_is_refused(store, tmp_path):
    (tmp_path / "file").write_bytes(b"after")
    digest = hashlib.sha256(b"before").hexdigest()
    with pytest.raises(MismatchError, match="changed while"):
        Blobs(store).upload(digest, tmp_path / "file")
    assert store.keys("blobs/") == []


def test_a_record_that_is_edited_moved_or_from_a_later_release_is_not_trusted(store, monkeypatch):
    create_record(store, "notes/one", Note(text="12"))
    assert read_record(store, "notes/one", Note).text == "12"
    stored = store.read("notes/one")
    store.create("notes/two", stored)
    store.replace("notes/one", stored.replace(b'"12"', b'"13"'))
    for key in ("notes/one", "notes/two"):
        with pytest.raises(CorruptRecordError):
            read_record(store, key, Note)
    store.replace("notes/one", stored.replace(b'"format":1', b'"format":2'))
    with pytest.raises(CorruptRecordError):
        read_record(store, "notes/one", Note)
    with monkeypatch.context() as later:
        later.setattr("services.records.FORMAT", 2)
        create_record(store, "notes/three", Note(text="12"))
    with pytest.raises(InputError, match="later release"):
        read_record(store, "notes/three", Note)


def test_a_folder_that_cannot_be_listed_does_not_pass_for_empty(tmp_path):
    (tmp_path / "ledger").symlink_to("ledger")  # unlike a lack of permission, this stops root too
    with pytest.raises(UnreachableError, match="cannot be read"):
        DirectoryStore(tmp_path).keys("ledger/")
    assert DirectoryStore(tmp_path).keys("runs/") == []


def test_a_store_that_ignores_the_condition_is_refused(store, monkeypatch):
    store.require_conditional_writes()
    monkeypatch.setattr(store, "create", lambda key, content, durable: store.replace(key, content))
    with pytest.raises(JobsError, match="ignores conditional writes"):
        store.require_conditional_writes()
    assert store.keys("tmp/") == []


@pytest.mark.parametrize("fault", ["bucket", "password", "port"])
def test_a_wrong_setting_is_never_mistaken_for_an_empty_store(minio, monkeypatch, fault):
    wrong = {
        "bucket": {"JOBS_STORE": "s3://no-such-bucket"},
        "password": {"AWS_SECRET_ACCESS_KEY": "wrong"},
        "port": {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"},
    }
    store = open_s3(monkeypatch, minio.settings() | wrong[fault])
    with pytest.raises(UnreachableError, match="cannot be reached"):
        store.read("commits/any")
    store.close()


def test_names_are_those_right_below_a_prefix(store):
    for key in ("a/ab/1", "a/ab/2", "a/ac", "a/b/c/d"):
        store.create(key, b"x")
    assert store.names("a/") == ["ab", "ac", "b"]
    assert store.names("a/", starting="a") == ["ab", "ac"]
    assert store.names("none/") == []


def test_an_objects_version_is_the_same_in_a_listing_and_changes_with_it(store):
    store.create("a/b", b"one")
    version = store.entry("a/b").version
    assert [entry.version for entry in store.entries("a/")] == [version]
    store.replace("a/b", b"other")
    assert store.entry("a/b").version != version


def test_a_disk_with_no_hard_links_is_named(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", refuse)
    with pytest.raises(StoreWriteError, match="no hard links") as refusal:
        DirectoryStore(tmp_path).require_conditional_writes()
    assert "Make room" not in str(refusal.value)


@pytest.mark.parametrize("name", ["aux.png", "COM1", "a?b", "ab:c", "dot."])
def test_a_name_that_windows_reserves_is_refused_only_there(tmp_path, monkeypatch, name):
    store = DirectoryStore(tmp_path)
    assert store.create(f"a/{name}", b"x")
    monkeypatch.setattr("services.system.IS_WINDOWS", True)
    with pytest.raises(StoreWriteError, match="reserves the name"):
        store.create(f"b/{name}", b"x")
    assert store.create("b/auxiliary.png", b"x")
