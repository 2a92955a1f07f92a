"""`warning-study`: the mandatory results table."""
