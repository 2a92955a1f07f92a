"""Ratings of a warning study, written by hand, for a manifest of 60 clips at t = 100."""

import json

from tests.warning_study.inline import Folder

ONGOING = {"compatibility": "sustained", "concern_persists": "ongoing"}


def sixty_clips(path):
    folder = Folder(path)
    folder.study()
    place = {"set": "S3", "regime": "manual", "device": "d", "route": "r", "t": 100, "cell": "x", "pi": 1}
    folder.write("manifest.csv", [{"clip_id": f"c{n}", **place, "calibration": n == 59} for n in range(60)])
    return folder


def prefix(rater, answer, clip="c0", start=None, **fields):
    onset = {} if start is None else {"onset_interval_s": [start, start + 1], **ONGOING}
    return {
        "clip_id": clip,
        "rater": rater,
        "task": "prefix",
        "prompt_warranted_now": answer,
        **onset,
        **fields,
    }


def event(rater, kind, onset=None, clip="c0", **fields):
    return {
        "clip_id": clip,
        "rater": rater,
        "task": "event",
        "event_type": kind,
        "event_onset_s": onset,
        **fields,
    }


def run(folder, records, **files):
    (folder / "ratings.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder.run("consensus", **files)


def outcome(rater, kind, onset=None, clip="c0", **fields):
    return event(rater, kind, onset, clip, task="outcome", **fields)


def label_of(done, clip=0):
    row = done.rows("consensus.csv")[clip]
    return row["warranted"], row["event"], row["onset"]


def cautions_of(done):
    return {note["code"]: note["values"] for note in done.json()["caution_codes"]}


def agreement_of(done):
    return {row["measure"]: (row["value"], row["n"]) for row in done.json()["agreement"]}
