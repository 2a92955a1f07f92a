"""Disks that are full, and objects that are corrupt."""

from benchmarks.chaos import trial as why
from benchmarks.chaos.faults.declaring import fault
from benchmarks.chaos.faults.striking import pick, set_trap, struck
from services.blobs import blob_key
from services.digests import digest_bytes
from tests.support.link import s3_error


@fault(1, excuses=(why.STORE_FULL,))
def fill_store(round):
    """The store is full at a chosen write."""
    prefix = round.choices.choice(["blobs", "results", "bundles", "commits"])
    if not round.arena.minio:
        return set_trap(round, f"full@{prefix}+*")
    request = rf"^PUT \S+/{prefix}/".encode()
    return struck(round.arena.store_link.answer_at(request, s3_error(507, "XMinioStorageFull")))


@fault(1, excuses=(why.SCRATCH_FULL,))
def fill_scratch(round):
    """TMPDIR is full."""
    return set_trap(round, "full-scratch@holdout-*")


@fault(2, excuses=(why.INPUT_CORRUPT, why.ATTEMPTS_SPENT))
def corrupt_object(round):
    """An input, a blob or a result corrupted, and found."""
    if "minio" in round.lasting:
        return None
    store = round.arena.store
    salt = digest_bytes(pick(round, round.unfinished()).run.salt)
    square = digest_bytes(f"1 {salt}".encode())
    results = sorted(set(store.keys("results/")) - round.older_results)
    key = round.choices.choice([blob_key(salt), blob_key(square), pick(round, results)])
    if key is None or key in round.corrupted or not store.exists(key):
        return None
    round.corrupted.add(key)
    store.replace(key, b"7 rotten")
    return lambda: any(key in kept for kept in store.keys("quarantine/"))
