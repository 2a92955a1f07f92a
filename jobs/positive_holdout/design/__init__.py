"""A holdout whose crops are a probability sample of a map's tiles, so that it speaks for the whole map."""
