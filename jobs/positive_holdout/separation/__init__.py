"""Keeping a holdout apart from the data that its models were trained on."""
