"""Totals a bundle's table again by cluster, so that `compare` can pair its estimates with another's."""

from jobs.bootstrap.spec import Parameters
from jobs.bootstrap.totals import TOTALS
from jobs.paper.opening import OpenBundle
from jobs.paper.pairable import Pairable
from jobs.paper.replaying import replay
from jobs.runtime.spec import digests_of


def pairable_of(bundle: OpenBundle) -> Pairable:
    spec = bundle.run_file.spec
    question = Parameters.model_validate(spec.parameters).question
    replayed = replay(bundle)

    definitions = dict(question.estimates)
    estimands = {}
    for line in replayed.results[TOTALS.name][0].outline.lines:
        definition = definitions[line.name]
        if definition.of:  # a difference's own sides are compared
            continue
        # Estimates are paired by this title, so one over other rows or of another kind finds no partner.
        rows = f" where {definition.where}" if definition.where else ""
        estimands[f"{line.key} ({definition.kind}{rows})"] = replayed.estimands[line.key]

    other_tables = (
        "They read other tables, and nothing shows that their rows are the same. If they are, join the "
        "tables and ask for a difference in one run."
    )
    items = {
        other_tables: digests_of(spec),
        "They have other clusters, weights or rows.": question.model_dump(exclude={"estimates", "by"}),
    }
    return Pairable(items, replayed.design, replayed.settings, {"": estimands})
