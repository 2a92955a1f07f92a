"""What the page and the terminal say of the population, its areas, and the tiles that were not scored."""

from dataclasses import dataclass

import numpy as np

from jobs.notes import Note
from jobs.notes.numbers import UNDEFINED, as_precise_as, from_to, percent
from jobs.positive_holdout.design import wordings
from jobs.positive_holdout.design.areas import reported_unit
from jobs.positive_holdout.design.figures import MapFigures, Name
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_figures import OVERALL_LABELS
from jobs.positive_holdout.scoring.rates import IOU, PRECISION, RECALL


@dataclass(frozen=True)
class DesignSection:
    protocol: Protocol
    figures: MapFigures

    @property
    def unit(self) -> str:
        return reported_unit(self.figures.tiles)[0]

    @property
    def has_bounds(self) -> bool:
        """Without unscored pixels, the bounds are the intervals."""
        return self.figures.tiles.unscored_share > 0

    def population(self) -> Note:
        tiles = self.figures.tiles
        sample = self.figures.design.sample
        unit, unit_size = reported_unit(tiles)
        return wordings.POPULATION(
            extent=wordings.REGION() if sample.region else wordings.WHOLE_MAP(),
            area=sample.population.area / unit_size,
            unit=unit,
            tiles=int(tiles.drawn.population.sum()),
            drawn=len(tiles.units),
        )

    def caveats(self) -> list[Note]:
        """What a reader must know before any figure."""
        tiles = self.figures.tiles
        if not tiles.unscored_tiles:
            return []
        return [wordings.UNSCORED_TILES(unscored=tiles.unscored_tiles, drawn=len(tiles.units))]

    def unscored_pixels(self) -> list[Note]:
        share = self.figures.tiles.unscored_share
        return [wordings.UNSCORED_PIXELS(share=share)] if share else []

    def limitations(self) -> list[Note]:
        of_any_design = [wordings.COUNTS_ARE_UNWEIGHTED(), wordings.TILES_RUN_ALONE()]
        return [self.population(), *self.caveats(), *self.unscored_pixels(), *of_any_design]

    def area_warnings(self, name: str) -> list[Note]:
        figures = self.figures
        labelled = figures.tile_counts[figures.baseline][name].scored[:2].sum(axis=0)
        return figures.warnings(figures.areas[name].figure, int(np.count_nonzero(labelled)))

    def area_rows(self) -> list[list[str]]:
        """A class, its area, its interval, the map's own count, and its bounds."""
        rows = []
        for name, area in self.figures.areas.items():
            figure = area.figure
            show = as_precise_as(figure.ci if figure else None)
            estimate = show(figure.estimate) if figure else UNDEFINED
            interval = from_to(figure.ci, show) if figure else UNDEFINED
            map_count = show(area.map_count) if area.map_class else "none"
            rows.append([name, estimate, interval, map_count, from_to(area.bounds, show)])
        return rows

    def area_lines(self) -> list[str]:
        lines = []
        for name, estimate, interval, map_count, bounds in self.area_rows():
            line = f"Area of {name}: {estimate} {self.unit} ({interval}). The map counts {map_count}."
            lines.append(f"{line} Bounds: {bounds}." if self.has_bounds else line)
        return lines

    def bound_rows(self) -> list[list[str]]:
        """A figure's label, and its bounds for each model. The headline figure is the first."""
        names: dict[str, Name] = {}
        if self.protocol.classes:
            names |= {label: (overall, None) for overall, label in OVERALL_LABELS.items()}
            names |= {f"IoU of {name}": (IOU.name, name) for name in self.figures.classes}
        else:
            names |= {rate.label: (rate.name, self.figures.classes[0]) for rate in (IOU, RECALL, PRECISION)}
        rows = []
        for label, name in names.items():
            rows.append([label, *(from_to(self.figures.bounds(role, name)) for role in self.protocol.roles)])
        return rows

    def outside_lines(self) -> list[str]:
        """A crop's share of ignored pixels would otherwise read as labels that the estimates lack."""
        tiles = self.figures.tiles
        inside = tiles.pixels[tiles.is_scored].sum()
        outside = tiles.most_pixels * np.count_nonzero(tiles.is_scored) - inside
        if not outside:
            return []
        unscored = percent(1 - tiles.scored_pixels.sum() / inside)
        return [
            f"The crops' ignored pixels include {outside:,.0f} beyond the map's edge, its region or its "
            f"data. Of the scored tiles' own pixels, {unscored} are ignored."
        ]

    def bound_lines(self) -> list[str]:
        if not self.has_bounds:
            return self.outside_lines()
        label, *cells = self.bound_rows()[0]
        by_role = [f"{cell} for {role}" for role, cell in zip(self.protocol.roles, cells, strict=True)]
        bounds = f"{label}, whatever those pixels hold: {'; '.join(by_role)}."
        return [*self.outside_lines(), *self.unscored_pixels(), bounds]
