"""What an object is, and how objects are matched, against plain loops over sets of pixels."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from jobs.formats.objects import connected_parts, object_of_runs, runs_of_object
from jobs.formats.regions import runs_of
from jobs.inference.saved.coco_stage import PredictedObjects
from jobs.positive_holdout.labels.crop_labels import Labels, Opinion
from jobs.positive_holdout.labels.schemas import ExactSample, ReviewedSample
from jobs.positive_holdout.objects.matching import match
from jobs.positive_holdout.objects.stage import count_crop
from jobs.positive_holdout.protocol.objects import ObjectRules
from services.errors import InputError

SIDE = 20
EVERYTHING = frozenset(range(SIDE * SIDE))
SAMPLE = {"id": "a", "image_sha256": "0" * 64, "full_image_inspected": True, "decision": "approve-positive"}


def box(left, top, right, bottom):
    pixels = itertools.product(range(max(top, 0), min(bottom, SIDE)), range(max(left, 0), min(right, SIDE)))
    return frozenset(row * SIDE + column for row, column in pixels)


def flags(*objects):
    return np.isin(np.arange(SIDE * SIDE), list(set().union(*objects))).reshape(SIDE, SIDE)


def region(objects):
    instances = [{"mask": runs_of(flags(each))} for each in objects]
    return {"mask": runs_of(flags(*objects)), "instances": instances}


def sample(objects, ignore=()):
    return ExactSample(**SAMPLE, positive=region(objects), ignore={"mask": runs_of(flags(ignore))})


def counted(samples, predicted, *, rules=None, no_data=(), size=(SIDE, SIDE), **settings):
    """`predicted` is a list of objects, or a mask. Returns the labels' counts and the model's."""
    opinions = [Opinion(review="r", reviewer=str(index), sample=each) for index, each in enumerate(samples)]
    settings = {"complete": True, "minimum_positive_pixels": 0} | settings
    labels = Labels(size=size, opinions=opinions, no_data=runs_of(flags(no_data)), **settings)
    mask, instances = predicted, None
    if isinstance(predicted, list):
        mask = flags(*predicted)
        instances = PredictedObjects(objects=[(1, runs_of(flags(each))) for each in predicted])
    (result,) = count_crop(labels, [mask.astype(np.uint8)], [instances], rules or ObjectRules()).by_class
    return result.labelled, result.by_model[0]


def tally(*arguments, **options):
    """TP, FP and FN."""
    _, model = counted(*arguments, **options)
    return tuple(np.sum(model.by_size, axis=0))


def plain_parts(pixels):
    left = set(pixels)
    parts = []
    while left:
        part = [left.pop()]
        for pixel in part:
            row, column = divmod(pixel, SIDE)
            neighbours = left & box(column - 1, row - 1, column + 2, row + 2)
            left -= neighbours
            part += neighbours
        parts.append(frozenset(part))
    return parts


def iou(one, other):
    return Fraction(len(one & other), len(one | other) or 1)


def plain_match(firsts, seconds, above):
    """Tries every match. Returns the best one's number of pairs, its total IoU and its second objects."""
    if not firsts:
        return 0, 0, []
    best = plain_match(firsts[1:], seconds, above)
    for key, second in seconds.items():
        if iou(firsts[0], second) > Fraction(str(above)):
            others = {other: pixels for other, pixels in seconds.items() if other != key}
            pairs, total, used = plain_match(firsts[1:], others, above)
            best = max(best, (pairs + 1, total + iou(firsts[0], second), [key, *used]))
    return best


def random_boxes(random, count, reach):
    corners = random.integers(0, reach, (count, 2))
    return [box(x, y, x + random.integers(2, 8), y + random.integers(2, 8)) for x, y in corners]


def test_connected_parts_and_runs_are_those_of_a_plain_loop():
    random = np.random.default_rng(0)
    for density in np.linspace(0, 1, 30):
        marked = random.random((SIDE, SIDE)) < density
        parts = connected_parts(marked)
        assert {frozenset(part) for part in parts} == set(plain_parts(np.flatnonzero(marked)))
        for part in parts[:3]:
            runs = runs_of_object(part, (SIDE, SIDE))
            assert sum(runs) == SIDE * SIDE
            assert (
                object_of_runs(runs).tolist() == object_of_runs(runs_of(flags(part))).tolist() == sorted(part)
            )


@pytest.mark.parametrize("above", [0, 0.1, 0.3, 0.5])
def test_a_match_is_the_best_of_all_that_a_plain_search_finds(above):
    random = np.random.default_rng(1)
    for _ in range(60):
        firsts, seconds = (random_boxes(random, random.integers(5), reach=4) for _ in range(2))
        pairs = match(*([np.array(sorted(each)) for each in side] for side in (firsts, seconds)), above)
        count, total, _ = plain_match(firsts, dict(enumerate(seconds)), above)
        assert (
            len({pair.first for pair in pairs}) == len({pair.second for pair in pairs}) == len(pairs) == count
        )
        assert sum(pair.iou for pair in pairs) == pytest.approx(float(total))


def plain_tally(reviews, ignored, predicted, needed, rules):
    """Each review has an outline or None for each place, and outlines of different places never meet."""
    scored = set()
    target = set()
    for pixel in EVERYTHING:
        votes = []
        for outlines, own_ignored in zip(reviews, ignored, strict=True):
            if pixel not in own_ignored:
                votes.append(any(pixel in outline for outline in outlines if outline))
        if max(votes.count(True), votes.count(False)) >= needed:
            scored.add(pixel)
        if votes.count(True) >= needed:
            target.add(pixel)

    truths = []
    explained = set()
    for outlines in zip(*reviews, strict=True):
        drawn = [outline for outline in outlines if outline]
        alike = [
            one for one in drawn if sum(iou(one, other) > 0.5 for other in drawn) >= min(2, len(reviews))
        ]
        pixels = {pixel for pixel in EVERYTHING if sum(pixel in one for one in alike) >= needed}
        if len(pixels) < rules.minimum_pixels:
            explained |= pixels
        elif pixels and len(pixels & scored) >= len(pixels) / 2:
            explained |= pixels
            truths.append(pixels)
    scored -= target - explained

    large = {key: pixels for key, pixels in enumerate(predicted) if len(pixels) >= rules.minimum_pixels}
    on_scored = {key: pixels & scored for key, pixels in large.items()}
    found, _, used = plain_match([pixels & scored for pixels in truths], on_scored, rules.match_iou)
    false = [key for key in large if key not in used and len(on_scored[key]) >= len(large[key]) / 2]
    return found, len(false), len(truths) - found


@pytest.mark.parametrize(
    ("reviewers", "consensus", "needed"), [(1, "unanimous", 1), (2, "unanimous", 2), (3, "majority", 2)]
)
def test_a_crops_counts_are_those_of_a_plain_loop(reviewers, consensus, needed):
    random = np.random.default_rng(reviewers)

    def outline_at(x, y):
        left, top, right, bottom = random.integers(0, 4, 4)
        return box(x + left, y + top, x + 10 - right, y + 10 - bottom) if random.random() < 0.85 else None

    places = list(itertools.product((0, 10), repeat=2))
    totals = np.zeros(3, int)
    for trial in range(40):
        reviews = [[outline_at(*place) for place in places] for _ in range(reviewers)]
        ignored = random_boxes(random, reviewers, reach=16)
        predicted = [outline_at(*place) for place in places] + random_boxes(random, 2, reach=16)
        predicted = [pixels for pixels in predicted if pixels]
        rules = ObjectRules(match_iou=[0.2, 0.5, 0.7][trial % 3], minimum_pixels=int(random.integers(40)))
        samples = [sample(list(filter(None, each)), own) for each, own in zip(reviews, ignored, strict=True)]

        given = predicted
        if trial % 2:
            given, predicted = flags(*predicted), plain_parts(set().union(*predicted))
        expected = plain_tally(reviews, ignored, predicted, needed, rules)
        assert tally(samples, given, rules=rules, consensus=consensus) == expected
        totals += expected
    assert totals.min() > 5


LEFT, RIGHT, APART = box(2, 2, 6, 6), box(6, 2, 10, 6), box(12, 12, 18, 18)


def test_the_best_pair_gives_way_where_that_makes_two():
    labelled = [box(0, 0, 10, 1), box(10, 0, 14, 1)]
    predicted = [box(4, 0, 13, 1), box(0, 0, 3, 1)]  # the first fits the first label best
    assert tally([sample(labelled)], predicted, rules=ObjectRules(match_iou=0.2)) == (2, 0, 0)


def test_a_match_needs_more_than_the_registered_iou():
    assert tally([sample([LEFT])], [LEFT | RIGHT]) == (0, 1, 1)
    assert tally([sample([LEFT])], [LEFT | RIGHT], rules=ObjectRules(match_iou=0.49)) == (1, 0, 0)


def test_touching_objects_stay_apart_and_a_mask_joins_them():
    assert tally([sample([LEFT, RIGHT])], [LEFT, RIGHT]) == (2, 0, 0)
    assert tally([sample([LEFT, RIGHT])], flags(LEFT, RIGHT)) == (0, 1, 2)


def test_an_outline_drawn_twice_is_one_object_and_a_second_prediction_is_false():
    assert tally([sample([LEFT, LEFT])], [LEFT, LEFT]) == (1, 1, 0)


def test_small_objects_are_left_out_on_both_sides_before_matching():
    labelled, model = counted([sample([LEFT, APART])], [LEFT, APART], rules=ObjectRules(minimum_pixels=17))
    assert (labelled.scored, labelled.too_small, model.too_small) == (1, 1, 1)
    assert tally([sample([LEFT])], [LEFT], rules=ObjectRules(minimum_pixels=16)) == (1, 0, 0)
    assert tally([sample([LEFT])], [box(2, 2, 7, 6)], rules=ObjectRules(minimum_pixels=17)) == (0, 1, 0)


def test_reviewers_who_put_a_shared_wall_differently_agree_on_two_objects():
    other = [box(2, 2, 7, 6), box(7, 2, 10, 6)]
    assert tally([sample([LEFT, RIGHT]), sample(other)], [LEFT, RIGHT]) == (2, 0, 0)


def test_objects_on_which_reviewers_differ_are_neither_missed_nor_false():
    samples = [sample([LEFT, RIGHT, APART]), sample([LEFT | RIGHT])]
    labelled, model = counted(samples, [LEFT, APART])
    assert (labelled.scored, labelled.disputed, model.unscored) == (0, 4, 2)
    assert tally(samples, [LEFT, APART]) == (0, 0, 0)

    # A third reviewer settles both questions.
    assert tally([*samples, sample([LEFT, RIGHT])], [LEFT, APART], consensus="majority") == (1, 1, 1)


def test_an_ignored_stripe_splits_no_object_and_a_mostly_ignored_one_is_left_out():
    assert tally([sample([APART], ignore=box(14, 0, 16, 20))], flags(APART)) == (1, 0, 0)
    labelled, model = counted([sample([APART], ignore=box(0, 0, 16, 20))], [APART])
    assert (labelled.scored, labelled.unscored, model.unscored) == (0, 1, 1)


def test_an_object_is_not_missed_where_a_prediction_has_no_data():
    assert tally([sample([LEFT, APART])], 255 * flags(APART)) == (0, 0, 1)


def test_an_object_ends_at_the_crops_edge_and_where_the_image_has_no_data():
    past_the_edge = ExactSample(**SAMPLE, positive={"polygons": [[[(-30, 2), (4, 2), (4, 6), (-30, 6)]]]})
    labelled, _ = counted([past_the_edge], [])
    assert (labelled.scored, labelled.at_crop_edge) == (1, 1)
    assert tally([past_the_edge], [box(0, 2, 4, 6)]) == (1, 0, 0)
    assert tally([sample([APART])], [box(12, 12, 14, 18)], no_data=box(14, 0, 20, 20)) == (1, 0, 0)


@pytest.mark.parametrize("predicted", [[APART], flags(APART)], ids=["objects", "mask"])
@pytest.mark.parametrize("is_drawn", [True, False])
def test_a_stripe_of_no_data_cuts_labels_and_predictions_alike(predicted, is_drawn):
    as_mask = ExactSample(**SAMPLE, positive={"mask": runs_of(flags(APART))})
    labels = sample([APART]) if is_drawn else as_mask
    assert tally([labels], predicted, no_data=box(14, 0, 16, 20)) == (2, 0, 0)


def test_an_object_of_two_outlines_stays_one_where_no_data_only_trims_it():
    assert tally([sample([LEFT | APART])], [LEFT | APART], no_data=box(16, 0, 20, 20)) == (1, 0, 0)


def test_with_partial_labels_a_prediction_of_everything_finds_nothing():
    found, _, missed = tally([sample([LEFT])], flags(EVERYTHING), complete=False)
    assert (found, missed) == (0, 1)


def test_each_polygon_of_schema_1_is_an_object():
    polygons = [[(x, 2), (x + 3, 2), (x + 3, 5), (x, 5)] for x in (2, 6)]
    drawn = ReviewedSample(**SAMPLE, positive_polygons=polygons, background_polygons=[], notes="")
    assert tally([drawn], [LEFT, RIGHT]) == (2, 0, 0)


def test_a_match_has_the_size_of_its_label_and_a_false_object_its_own():
    labels = np.zeros((200, 200), bool)
    labels[:32, :32] = labels[100:196, 100:196] = True
    predicted = np.zeros_like(labels)
    predicted[:32, :31] = predicted[40:71, :33] = True
    drawn = ExactSample(**SAMPLE, positive={"mask": runs_of(labels)})
    _, model = counted([drawn], predicted, size=(200, 200))
    assert model.by_size == [(0, 1, 0), (1, 0, 0), (0, 0, 1)]


def test_objects_past_the_limit_of_pixels_are_refused(monkeypatch):
    monkeypatch.setattr("jobs.formats.objects.MAX_OBJECT_PIXELS", 20)
    with pytest.raises(InputError, match="r, sample a: its objects have over 20 pixels"):
        counted([sample([LEFT, RIGHT])], [])
