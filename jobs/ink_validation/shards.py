"""The job's stages. All run on the `cpu` queue."""

from jobs.ink_validation.arrays_digest import ArraysDigest, DigestShard, digest_arrays
from jobs.ink_validation.ground_truth import GroundTruth, TruthShard, establish_truth
from jobs.ink_validation.scoring import Scored, ScoreShard, score_map
from jobs.ink_validation.training import TrainingOverlap, TrainingShard, measure_overlap
from jobs.runtime import Stage


def _name_of_map(shard: ScoreShard) -> str:
    return shard.source.name


TRUTH = Stage("ink-truth", 1, TruthShard, GroundTruth, establish_truth, checks_input=True)
OVERLAP = Stage("ink-overlap", 1, TrainingShard, TrainingOverlap, measure_overlap, checks_input=True)
SCORE = Stage("ink-score", 1, ScoreShard, Scored, score_map, label=_name_of_map, checks_input=True)
DIGEST = Stage("ink-digest", 1, DigestShard, ArraysDigest, digest_arrays)
