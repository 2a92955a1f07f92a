"""A study's folder, and its jobs run in this process: the real submission, plan and shards."""

import csv
import io
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from jobs.demo.study_folder import write_study
from jobs.demo.warning_study import write_candidates
from jobs.formats.tables import write_csv
from jobs.runtime import Report, Run, Submission
from jobs.runtime.job import find_job
from services.blobs import ScratchBlobs

FILES = {
    "operating-points": {"scores": "scores.parquet"},
    "sample": {
        "scores": "scores.parquet",
        "thresholds": "thresholds.json",
        "exclude": "anchors.csv",
        "candidates": "candidates.csv",
    },
    "consensus": {"manifest": "manifest.csv", "ratings": "ratings.jsonl"},
    "warning-study": {
        "scores": "scores.parquet",
        "thresholds": "thresholds.json",
        "manifest": "manifest.csv",
        "labels": "consensus.csv",
    },
    "state-sample": {"frame": "frame.parquet"},
    "state-validation": {"manifest": "manifest.csv", "ratings": "ratings.jsonl"},
}


class InlineRun(Run):
    def __init__(self, spec, blobs, results):
        super().__init__(spec, blobs)
        self._results = results

    def map(self, stage, arguments, **_):
        keys = [(stage.name, each.model_dump_json()) for each in arguments]
        for key, each in zip(keys, arguments, strict=True):
            if key not in self._results:
                self._results[key] = stage.compute(each, self.blobs)
        return [self._results[key] for key in keys]


@dataclass
class Done:
    report: Report
    run: Run

    @property
    def gates(self):
        return "\n".join(self.report.unmet_gates)

    def json(self):
        return json.loads(self.report.files[self.report.main])

    def rows(self, name):
        return list(csv.DictReader(io.StringIO(self.report.files[name].decode())))

    def table(self, name):
        return pd.read_csv(io.BytesIO(self.report.files[name]))


class Folder:
    """Shard results are kept from job to job, as a store keeps them."""

    def __init__(self, path, store=None, results=None):
        self.path, self._results = Path(path), {} if results is None else results
        self.path.mkdir(parents=True, exist_ok=True)
        self._store = store or Path(tempfile.mkdtemp(dir=self.path.parent))

    def __truediv__(self, name):
        return self.path / name

    def copy(self, path):
        shutil.copytree(self.path, path)
        return Folder(path, self._store, self._results)

    def study(self, settings='systems = ["A", "B", "C"]\n', tables=""):
        write_study(self.path, "A study", settings, tables)

    def shrink(self):
        """A quarter of the results' rows, for a test that reads a few of them and no gate."""
        self.study('systems = ["A", "C"]\nresamples = 2\n', "[alerts]\nrates = [20]\n")
        return self

    def write(self, name, rows):
        (self / name).write_bytes(write_csv(list(rows[0]), [row.values() for row in rows]))

    def read(self, name):
        return list(csv.DictReader(io.StringIO((self / name).read_text())))

    def decide(self, *rows):
        lines = ["date,setting,old,new,reason", *(f"2026-09-20,{row},It was needed" for row in rows)]
        (self / "decisions.csv").write_text("\n".join(lines))
        return "decisions.csv"

    def arguments(self, job):
        files = {"study": "study.toml", **FILES[job]}
        return ["submit", job, *(f"--{option}={self / name}" for option, name in files.items())]

    def run(self, name, keep=None, **files):
        """Run a job on this folder's files, and write its output `keep` beside them."""
        job, submission = find_job(name), Submission()
        paths = {
            option: self / file
            for option, file in {"study": "study.toml", **FILES[name], **files}.items()
            if file
        }
        spec = submission.spec(job, job.submit(submission, **paths))
        given = {
            each.sha256: submission.inputs.location(input_name) for input_name, each in spec.inputs.items()
        }
        run = InlineRun(spec, ScratchBlobs(self._store, given), self._results)
        done = Done(job.report(run), run)
        if keep:
            (self / keep).write_bytes(done.report.files[keep])
        return done

    def start(self, fleet, candidates=100, **study):
        fleet.scores.write_parquet(self / "scores.parquet")
        write_candidates(self.path, fleet, candidates)
        self.study(**study)
        return self

    def label_truly(self, fleet):
        onsets = {
            clip["clip_id"]: fleet.onset(clip["route"], float(clip["t"]))
            for clip in self.read("manifest.csv")
        }
        rows = [
            {
                "clip_id": name,
                "warranted": int(t is not None),
                "event": int(t is not None),
                "onset": t,
                "censored": 0,
            }
            for name, t in onsets.items()
        ]
        self.write("consensus.csv", rows)
