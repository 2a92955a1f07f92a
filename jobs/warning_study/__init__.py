"""A pre-registered comparison of alerting systems, and the human validation of an automatic state.

| Package | Holds |
|---|---|
| `protocol` | `study.toml`, the registration and its decisions, the manifest, and how tables are published |
| `streams` | Scores on a timeline, and the alerts that they give |
| `operating_points`, `sampling`, `consensus`, `analysis` | One job each, in the order that they run |
| `state` | `state-sample` and `state-validation` |
| `serving`, `blindness` | Both studies as the rating server sees them, and the checks of its log |
| `planning` | How many clips to rate |
"""
