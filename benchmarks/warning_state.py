"""The part `state` of `benchmarks.warning_coverage`: both intervals, at the default and a planned allocation.

Each truth is counted over every row of the demo's synthetic frame.
"""

import numpy as np
import pandas as pd

from jobs.demo import state_validation
from jobs.formats.tables import read_table
from jobs.stats import Sample
from jobs.warning_study.planning.windows import plan_windows
from jobs.warning_study.protocol.estimates import figures
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.registration import read_study
from jobs.warning_study.protocol.state_settings import state_of
from jobs.warning_study.state.columns import Columns
from jobs.warning_study.state.drawing import draw_windows
from jobs.warning_study.state.estimands import Key, plan_estimands
from jobs.warning_study.state.frame import COLUMNS, Frame
from jobs.warning_study.state.share_intervals import share_figures
from tests.warning_study.inline import Folder

YES = {
    "off_road": ["mirror", "glance", "away"],
    "sustained_off_road": ["away"],
    "eyes_only": ["glance"],
}


def truly_rated(clips, acts, settings):
    states = np.array([state_of(clip.cell) for clip in clips])
    columns = Columns(settings, Manifest(None, clips), states, ratings=None)
    seen = [acts[clip.route, clip.t] for clip in clips]
    vars(columns)["human"] = {name: 1.0 * np.isin(seen, yes) for name, yes in YES.items()}
    return columns


def simulate(rows, frame, run, study, settings, draws):
    acts = {(route, t): act for route, t, act in rows.select("route", "t", "act").rows()}
    truth = {Key(estimand, name): value for estimand, name, value in state_validation.truth(rows)}
    settings = settings.model_copy(update={"kappa": [], "shares": {}})
    results, removed = [], []
    for seed in range(draws):
        seeded = study.model_copy(update={"seed": seed})
        windows = draw_windows(frame, settings, seed)
        removed.append(sum(stratum.removed_by_guard for stratum in windows.strata))
        columns = truly_rated(windows.clips, acts, settings)
        everyone = Sample.of([clip.device for clip in windows.clips])
        estimands = {key: each for key, each in plan_estimands(columns, everyone).items() if key in truth}
        registered = figures(run, everyone.design, estimands, seeded)
        shares = share_figures(run, everyone.design, estimands, columns, seeded)
        for key, figure in registered.items():
            low, high = figure.ci or (np.nan, np.nan)  # no interval is a miss
            share_low, share_high = shares.get(key, figure).ci or (np.nan, np.nan)
            row = {
                "figure": f"{key.estimand} {key.definition}",
                "truth": truth[key],
                "estimate": figure.estimate,
                "registered_covers": low <= truth[key] <= high,
                "registered_margin": (high - low) / 2,
                "share_covers": share_low <= truth[key] <= share_high,
                "share_margin": (share_high - share_low) / 2,
            }
            results.append(row)
    print(f"{len(windows.clips)} windows, {draws} draws. The guard removed {np.mean(removed):.1f} a sample.")
    print(pd.DataFrame(results).groupby("figure").mean().round(3).to_string(), flush=True)


def coverage(path, draws):
    rows, folder = state_validation.generate(), Folder(path)
    rows.write_parquet(folder / "frame.parquet")
    folder.study("")
    run = folder.run("state-sample").run
    study = read_study(run.inputs)
    frame = Frame.read(read_table(folder / "frame.parquet", "frame", COLUMNS), study.state, [])
    simulate(rows, frame, run, study, study.state, draws)

    plan = plan_windows(frame, study.state, prevalence=0.08, recall=0.85, margin=0.15)
    print(plan)
    planned = study.state.model_copy(update={"allocation": plan.allocation, "cap": plan.cap})
    simulate(rows, frame, run, study, planned, draws)
