"""Writing a demo's study.toml, and reading its raters' queues. Both study demos need these."""

import csv
from pathlib import Path

from services.digests import digest_bytes


def write_study(folder: Path, title: str, settings: str = "", tables: str = "") -> None:
    """A pre-registration, and a study.toml that registers its hash."""
    text = f"# {title}\n\nThis study is synthetic. Its design is that of study.toml.\n".encode()
    (folder / "preregistration.md").write_bytes(text)
    registration = f'[preregistration]\npath = "preregistration.md"\nsha256 = "{digest_bytes(text)}"\n'
    study = "\n".join(filter(None, [settings, registration, tables]))
    (folder / "study.toml").write_bytes(study.encode())  # it is hashed, so its line ends must not vary


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def queued(sample: Path) -> list[tuple[str, dict[str, str], str]]:
    """Each rater, clip and task of a sample's queues, batch after batch."""
    clips = {row["clip_id"]: row for row in read_rows(sample / "manifest.csv")}
    tasks = []
    for path in sorted(sample.glob("queues/*/*.csv")):
        rater = path.stem
        for row in read_rows(path):
            clip = clips[row["clip_id"]]
            tasks.append((rater, clip, row["task"]))
    return tasks
