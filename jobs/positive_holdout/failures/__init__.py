"""Where a model fails: its curves, its figures in slices of the crops, and a table of every crop."""
