"""The pixels on which reviewers disagree: how many there are, and how far they could move each figure."""
