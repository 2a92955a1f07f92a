"""The words that a page explains, each in the first section that uses it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    name: str
    pattern: str  # a regular expression for the word and its other forms, in any letter case
    meaning: str

    def is_used_in(self, text: str) -> bool:
        return re.search(rf"\b(?:{self.pattern})\b", text, re.IGNORECASE) is not None


TERMS = (
    Term(
        "Interval",
        "intervals?",
        "the range of true values that fit this sample. About 95 in 100 of all 95% intervals hold the "
        "truth. It allows for chance in the sample, and not for wrong labels or an unfair sample",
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
    Term("Crop", "crops?", "one labelled image of the test set"),
    Term("Spatial group", "spatial groups?", "crops from one place, which tend to be alike"),
    Term("Consensus", "consensus", "the label on which the reviewers agree"),
    Term("Deferred", "deferred", "selected, but set aside before any prediction, and never scored"),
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
        "effective sample size",
        "the number of equally weighted rows that would be as informative",
    ),
    Term("Descriptive", "descriptive", "a figure that describes this sample, and supports no firm claim"),
    Term(
        "Evidence gate", "evidence gate", "a check that the evidence is complete. It never judges the score"
    ),
    Term("Protocol", "protocol", "the file that fixed the data, the models and the rules in advance"),
    Term("Ledger", "ledger", "the store's record of every run that has used these held-out items"),
)
