"""All of a holdout's figures for the whole map: each model's rates, their differences, and the areas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from jobs.notes import Note
from jobs.positive_holdout.design import wordings
from jobs.positive_holdout.design.areas import Area, area_of
from jobs.positive_holdout.design.shares import Share, accuracy_of, share_of_rate, where_it_may_mark
from jobs.positive_holdout.design.tiles import TileCounts, Tiles
from jobs.positive_holdout.protocol.design import RegisteredDesign
from jobs.positive_holdout.scoring.class_figures import ACCURACY, MEAN_IOU
from jobs.positive_holdout.scoring.counts import Counts
from jobs.positive_holdout.scoring.rates import IOU, RATES
from jobs.stats import Estimate
from jobs.stats import wordings as of_estimates
from jobs.stats.stratified import Figure
from jobs.stats.stratified_sums import sum_of_ratios
from jobs.stats.support import ENOUGH_CLUSTERS

Name = tuple[str, str | None]  # a figure's, and its class's. One of all classes together has None
CountsByCrop = Mapping[str, Counts]


@dataclass(frozen=True)
class MapFigures:
    design: RegisteredDesign
    counts: Mapping[str, Mapping[str, CountsByCrop]]  # by role with the baseline first, and then by class
    mappers: Sequence[str] = ()  # the roles whose model made the map

    @property
    def classes(self) -> list[str]:
        """A study of one target has that as its only class."""
        return list(self.counts[self.baseline])

    @property
    def baseline(self) -> str:
        return next(iter(self.counts))

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.design, self.counts[self.baseline][self.classes[0]])

    @cached_property
    def tile_counts(self) -> dict[str, dict[str, TileCounts]]:
        by_role = {}
        for role, by_class in self.counts.items():
            by_role[role] = {name: self.tiles.counts(crops) for name, crops in by_class.items()}
        return by_role

    @cached_property
    def areas(self) -> dict[str, Area]:
        areas = {}
        for name, counts in self.tile_counts[self.baseline].items():
            areas[name] = area_of(self.tiles, counts, self.design.map_classes.get(name))
        return areas

    @cached_property
    def _shares(self) -> dict[str, dict[Name, Share]]:
        by_role = {}
        for role, by_class in self.tile_counts.items():
            shares: dict[Name, Share] = {(ACCURACY, None): accuracy_of(self.tiles, list(by_class.values()))}
            for name, counts in by_class.items():
                map_class = self.design.map_classes.get(name) if role in self.mappers else None
                may_mark = where_it_may_mark(self.tiles, counts, map_class)
                for rate in RATES:
                    shares[rate.name, name] = share_of_rate(self.tiles, counts, rate, may_mark)
            by_role[role] = shares
        return by_role

    def _averaged(self, role: str, name: Name) -> list[Share]:
        """The figure is the mean of these. Only the mean IoU has several."""
        shares = self._shares[role]
        if name[0] != MEAN_IOU:
            return [shares[name]]
        ious = [shares[IOU.name, of_class] for of_class in self.classes]
        return [iou for iou in ious if iou.holds_pixels.any()] or ious

    def bounds(self, role: str, name: Name) -> tuple[float, float]:
        lows, highs = zip(*(share.bounds for share in self._averaged(role, name)), strict=True)
        return fmean(lows), fmean(highs)

    def interval(self, role: str, name: Name) -> Estimate:
        shares = self._averaged(role, name)
        if len(shares) == 1:
            return self._estimate(shares[0].figure, shares)
        return self._estimate(self._sum([(1, shares)]), shares)

    def change(self, role: str, name: Name) -> Estimate:
        """The model's figure minus the baseline's, on the same tiles."""
        own = self._averaged(role, name)
        of_baseline = self._averaged(self.baseline, name)
        figure = self._sum([(1, own), (-1, of_baseline)])
        return self._estimate(figure, own + of_baseline, is_difference=True)

    def _sum(self, means: Sequence[tuple[int, Sequence[Share]]]) -> Figure | None:
        if self.tiles.empty_strata:
            return None
        terms = []
        for sign, shares in means:
            terms += [(sign / len(shares), share.ratio) for share in shares]
        return sum_of_ratios(terms)

    def _estimate(
        self, figure: Figure | None, shares: Sequence[Share], is_difference: bool = False
    ) -> Estimate:
        tiles = self.tiles
        holds_pixels = np.logical_or.reduce([share.holds_pixels for share in shares])
        clusters = int(np.count_nonzero(holds_pixels))
        weights = tiles.weights[holds_pixels]
        warnings = self.warnings(figure, clusters)
        return Estimate(
            estimate=figure.estimate if figure else None,
            se=figure.se if figure else None,
            ci=figure.ci if figure else None,
            degrees_of_freedom=max(1, len(tiles.scored.strata) - len(tiles.scored.population)),
            rows=clusters,
            clusters=clusters,
            effective_sample_size=float(weights.sum() ** 2 / np.sum(weights**2)) if clusters else 0.0,
            undefined_resamples=0,
            descriptive=bool(warnings),
            warnings=tuple(warnings),
            is_difference=is_difference,
            resampled=np.empty(0),
        )

    def warnings(self, figure: Figure | None, clusters: int) -> list[Note]:
        """Why a figure that rests on so many tiles is undefined, or only descriptive."""
        tiles = self.tiles
        if tiles.empty_strata:
            return [wordings.EMPTY_STRATA(strata=tiles.empty_strata)]
        if figure is None:
            return [of_estimates.NO_ESTIMATE(cause=of_estimates.ZERO_DENOMINATOR())]
        warnings = []
        if tiles.unscored_tiles:
            warnings.append(wordings.ASSUMES_ALIKE())
        if tiles.lone_strata:
            warnings.append(wordings.LONE_STRATA(strata=tiles.lone_strata))
        is_census = not tiles.scored.variance_factors.any()
        if clusters < ENOUGH_CLUSTERS and not is_census:
            subject = of_estimates.IT()
            warnings.append(
                of_estimates.FEW_CLUSTERS(subject=subject, clusters=clusters, needed=ENOUGH_CLUSTERS)
            )
        return warnings
