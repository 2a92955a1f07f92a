"""Small studies in which every withheld value is easy to search for. Odd clips show a hazard.

The server never decodes a clip, so any bytes do for one here. The browser tests have real clips.
"""

from jobs.formats.documents import dump_json
from jobs.rating.clips.record import RenderedClip, moment_digest, record_path
from jobs.warning_study.serving.describing import describe_study
from services.digests import digest_bytes
from tests.support.rating import serving
from tests.warning_study.inline import Folder

ANCHOR = 73_111.25  # of clip 0. Each further clip is 100 s later
LABELS = "[labels]\nsecond_rating = 0.5\ninterim_clips = 4\npause_unsure = 0.5\n"
FIELDS = '[labels.fields]\nevent_type = ["hard_brake", "swerve"]\n'


def number_of(task):
    return int(task.item.rpartition("-")[2])


def truly(task):
    if number_of(task) % 2 == 0:
        return {"prompt_warranted_now": "D"} if task.kind == "prefix" else {"event_type": ["none"]}
    if task.kind != "prefix":
        return {"event_type": ["hard_brake"], "ongoing_at_anchor": "yes"}
    concern = {"compatibility": "sustained", "concern_persists": "ongoing"}
    return {"prompt_warranted_now": "A", "onset_interval_s": [-1.5, -1], **concern}


def _place(number):
    names = {"regime": "regime-x", "device": f"dongle-{number % 5}", "route": f"drive-{number}"}
    return {**names, "t": ANCHOR + 100 * number, "pi": 0.0625, "calibration": number < 2}


def write_manifest(folder, clips=12):
    rows = []
    for number in range(clips):
        name = "S1" if number % 2 else "S2"
        drawn = {"set": name, "cell": f"cell-{name}", "N_cell": 4321, "N_covered_cell": 3217}
        later = {"phase": 1 if number < 10 else 2, "score_A_anchor": 0.98765}
        rows.append({"clip_id": f"{name}-clip-{number:04}", **_place(number), **drawn, **later})
    folder.write("manifest.csv", rows)


def write_clips(folder, cuts):
    (folder / "clips/records").mkdir(parents=True, exist_ok=True)
    for row in folder.read("manifest.csv"):
        for cut in cuts:
            content = digest_bytes(f"{row['clip_id']} {cut}".encode()).encode()
            record = RenderedClip(
                clip_id=row["clip_id"],
                task=cut,
                sha256=digest_bytes(content),
                moment=moment_digest(row["route"], float(row["t"])),
                anchor={"prefix": 10, "event": 1, "state": 3}[cut],
                hold=1 if cut == "event" else 0,
                **{"width": 2, "height": 2, "duration": 11, "frame_times": [0, 1, 2], "flags": []},
                **{"request": "", "videos": ""},
            )
            (folder / "clips" / record.file).write_bytes(content)
            record_path(folder / "clips", record.clip_id, cut).write_bytes(dump_json(record))


def warning_folder(path, tables=LABELS + FIELDS):
    folder = Folder(path)
    folder.study(tables=tables)
    write_manifest(folder)
    write_clips(folder, ["prefix", "event"])
    return folder


def state_folder(path):
    folder = Folder(path)
    folder.study("resamples = 1000\n")
    rows = []
    for number in range(8):
        cell = "off_brief|turned" if number % 2 else "on|straight"
        rows.append({"clip_id": f"window-{number}", **_place(number), "cell": cell})
    folder.write("manifest.csv", rows)
    write_clips(folder, ["state"])
    return folder


def serve(folder, **inputs):
    study = describe_study(folder / "study.toml", folder / "manifest.csv", folder / "clips")
    study.inputs |= inputs
    return serving(study, folder / "ratings.jsonl")
