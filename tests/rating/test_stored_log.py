"""A log of format 1, from the synthetic demo with scripted answers. Never make it again."""

import hashlib
import json
from pathlib import Path

from jobs.rating.log.reading import read_log

CONTENT = Path(__file__).with_name("log-format-1.jsonl").read_bytes()
HEAD = "33485d04b6c606b7be78a6dab2768eb190b5d4ce85f5551f40b956da68c5c714"


def test_it_opens_whole():
    log = read_log(CONTENT, "log", family="warning-study")
    assert (len(log.entries), len(log.answers), log.head) == (52, 37, HEAD)
    assert (list(log.batches), log.is_paused, len(log.addenda)) == (["calibration", "phase1"], True, 1)


def test_a_stranger_can_follow_its_chain_by_the_manual_alone():
    previous = "0" * 64
    for line in CONTENT.splitlines():
        record = json.loads(line)
        assert record["rating_log"]["previous"] == previous
        previous = record["rating_log"].pop("hash")
        canonical = json.dumps(record, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        assert hashlib.sha256(canonical.encode()).hexdigest() == previous
    assert previous == HEAD
