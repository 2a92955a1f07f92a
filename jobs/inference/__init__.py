"""From models to predicted masks.

`backends/` has one file for each kind of model. Everything else is written once for all of them: loading
and its checks, normalising, thresholding, and the stages. A model's library is imported only when a shard
needs it.
"""
