"""Scoring one map against the ground truth, and the intervals of several maps on the same tiles."""
