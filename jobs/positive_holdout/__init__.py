"""The positive holdout: freeze blind labels, then score frozen models on them."""
