"""The words that a page explains, each in the first section that uses it."""

import re
from dataclasses import dataclass

_HOLDOUTS = ("positive-holdout", "freeze-positive-holdout", "evaluate-positive-holdout")
_INK = ("ink-validation", "ink-ranking")
_WARNINGS = ("operating-points", "sample", "consensus", "warning-study")
_STATES = ("state-sample", "state-validation")
_STUDIES = (*_WARNINGS, *_STATES)


@dataclass(frozen=True)
class Term:
    name: str
    pattern: str  # a regular expression for the word and its other forms, in any letter case
    meaning: str
    only_in: tuple[str, ...] = ()  # the jobs where the word means this: on a map, a crop is wheat

    def applies_to(self, job: str) -> bool:
        return not self.only_in or job in self.only_in

    def is_used_in(self, text: str) -> bool:
        return re.search(rf"\b(?:{self.pattern})\b", text, re.IGNORECASE) is not None


TERMS = (
    Term(
        "Interval",
        "(?<!no )intervals?|CI",
        "the range of true values that fit this sample, also written CI. About 95 in 100 of all 95% "
        "intervals hold the truth. It allows for chance in the sample, and not for wrong labels or an "
        "unfair sample",
    ),
    Term("Recall", "recall", "of all that is really there, the share that was found"),
    Term(
        "Precision",
        "(?<!average )precision",
        "of all that was predicted or flagged, the share that is really there",
    ),
    Term(
        "IoU",
        "IoU",
        "intersection over union: the area that is both predicted and labelled, as a share of "
        "the area that is either",
    ),
    Term("F1", "F1|Dice", "also called Dice: one figure for recall and precision, their harmonic mean"),
    Term(
        "AUC",
        "AUC|AUROC",
        "the chance that a true case scores higher than a false one. 0.5 is guessing, and 1 is perfect",
    ),
    Term("Average precision", "average precision", "precision, averaged over all levels of recall"),
    Term("Balanced accuracy", "balanced accuracy", "the mean of the shares that are right in each class"),
    Term(
        "False-positive rate",
        "false.positive rate",
        "of all that is not the target, the share that was taken for it",
    ),
    Term("Specificity", "specificity", "of all that is not the target, the share that was left clear"),
    Term("Brier score", "Brier", "the mean squared distance of a score from its label. Lower is better"),
    Term("Kappa", "kappa", "agreement beyond chance: 0 is chance, and 1 is complete agreement"),
    Term(
        "User's accuracy",
        r"user(?:&#39;|'|’)?s accuracy",
        "of what the map gives to a class, the share that really is that class",
    ),
    Term(
        "Producer's accuracy",
        r"producer(?:&#39;|'|’)?s accuracy",
        "of what really is a class, the share that the map gives to it",
    ),
    Term("Points", "percentage points", "the difference of two percentages: from 80% to 85% is 5 points"),
    Term("Crop", "crops?", "one labelled image of the test set", _HOLDOUTS),
    Term("Spatial group", "spatial groups?", "crops from one place, which tend to be alike"),
    Term("Consensus", "consensus", "the label on which the reviewers agree"),
    Term(
        "Deferred", "deferred", "selected, but set aside before any prediction, and never scored", _HOLDOUTS
    ),
    Term("Cluster", "clusters?", "items that tend to be alike, and so count as one piece of evidence"),
    Term("Stratum", "stratum|strata", "a part of the population that is sampled by itself"),
    Term(
        "Resample",
        "resamples?|resampled|resampling",
        "a new sample, drawn from this one. Their spread shows how much a figure depends on chance",
    ),
    Term(
        "Standard error",
        "standard errors?",
        "how far the estimate would typically move from one sample to the next",
    ),
    Term(
        "Effective sample size",
        "effective (?:sample size|n)",
        "the number of equally weighted rows that would be as informative",
    ),
    Term("Descriptive", "descriptive", "a figure that describes this sample, and supports no firm claim"),
    Term(
        "Evidence gate", "evidence gate", "a check that the evidence is complete. It never judges the score"
    ),
    Term("Protocol", "protocol", "the file that fixed the data, the models and the rules in advance"),
    Term("Ledger", "ledger", "the store's record of every run that has used these held-out items"),
    Term(
        "Korn-Graubard",
        "korn-graubard",
        "a way to make the interval of a share, which allows for clusters and holds near 0% and 100%",
    ),
    Term("Rao-Wu", "rao-wu", "a way to make an interval by resampling whole clusters"),
    Term("Jackknife", "jackknife", "working a figure out again with each cluster left out in turn"),
    Term("Segment", "segments?", "one flattened piece of a scroll's surface", _INK),
    Term("Tile", "tiles?", "a square of pixels, which counts as one piece of evidence", _INK),
    Term(
        "Holdout level",
        "holdout level",
        "how far the scored pixels are declared to lie from the training data: in the same segment, in "
        "another segment, or in another scroll",
        _INK,
    ),
    Term("Pooled", "pooled", "with the pixels of all segments taken together", ("ink-ranking",)),
    Term(
        "Event",
        "events?",
        "an incident that raters saw in a clip, and that a system should warn of",
        ("warning-study",),
    ),
    Term("Device", "devices?", "one recorder. All its clips count as one piece of evidence", _STUDIES),
    Term(
        "False alarm",
        "false alarms?",
        "an alert at a moment when raters judge that no warning was due",
        _WARNINGS,
    ),
    Term("Regime", "regimes?", "a condition that is analysed by itself, such as manual driving", _STUDIES),
    Term("Pooled", "pooled", "with all regimes taken together", _STUDIES),
    Term("Registered", "registered", "fixed in the study's plan, before the results were seen", _STUDIES),
    Term("π", "π", "the chance that a clip had of being drawn. A smaller one gives it more weight", _STUDIES),
    Term(
        "Coverage",
        "coverage",
        "the share of the data that had a chance of being drawn. The sample cannot speak for the rest",
        _STUDIES,
    ),
    Term(
        "Fragile",
        "fragile",
        "said of an interval that rests on few devices or a few large weights, or has no width",
        _STUDIES,
    ),
    Term(
        "Blindness",
        "blindness",
        "that raters saw nothing of what the systems said",
        _STUDIES,
    ),
    Term(
        "Same-route guard",
        "same-route guard",
        "a rule that replaces a drawn clip if it lies too near another from the same recording",
        _STUDIES,
    ),
    Term("Calibration clip", "calibration clips?", "one that all raters rate, to agree on rules", _STUDIES),
    Term("Adjudication", "adjudicat(?:ion|ed|or)", "a further rater's ruling where raters differ", _STUDIES),
    Term("Frame", "(?:the|a) frame", "the table of the detector's state at each moment", _STATES),
    Term("Cell", "cells?", "the rows of one kind, such as one state, from which clips are drawn", _STATES),
    Term("Frame", "(?:the|a) frame", "the list of moments from which the clips are drawn", _WARNINGS),
    Term("Cell", "cells?", "moments of one kind, such as those at which just two systems alert", _WARNINGS),
    Term("S1", "S1", "the clips drawn from moments at which some system alerts", _WARNINGS),
    Term("S2", "S2", "the clips drawn from silent moments, at which no system alerts", _WARNINGS),
    Term("S3", "S3|S3_hard", "clips found without the systems. They enter no weighted figure", _WARNINGS),
    Term(
        "Warranted", "warranted", "said of a moment at which raters judge that a warning was due", _WARNINGS
    ),
    Term("Onset", "onsets?", "the time at which an event begins, as raters saw it", _WARNINGS),
    Term(
        "Lead time",
        "lead time",
        "how long before an event begins the first alert comes. In a mean, a miss counts as 0",
        _WARNINGS,
    ),
    Term(
        "Operating point",
        r"operating points?|validation-frozen|(?:val|test)\d+",
        "a threshold that is set to give so many alerts an hour. For 20 an hour, val20 is set on the "
        "validation data and then frozen, and test20 is set on the test data",
        _WARNINGS,
    ),
    Term("Floor", "floor", "the fewest alerts an hour that a system gives, at its highest score", _WARNINGS),
    Term("Thinned", "thinned", "with alerts dropped at random, to get below a system's floor", _WARNINGS),
    Term("Cooldown", "cooldown", "the time after an alert in which a system gives no other", _WARNINGS),
    Term("Δ", "Δ", "the first system's figure less the second's", _WARNINGS),
    Term("n", "n(?= =)", "how many events a recall or lead time rests on, or else how many clips", _WARNINGS),
    Term("pt", "pt", "percentage points: from 80% to 85% is 5 pt", _WARNINGS),
    Term(
        "Matches",
        "matches",
        "the study cannot tell two systems apart, as the interval of their difference holds zero. That "
        "does not show that they are alike",
        ("warning-study",),
    ),
    Term(
        "MDE",
        "MDE",
        "minimum detectable effect: the smallest true gap that so many events would show 4 times in 5",
        _WARNINGS,
    ),
)
