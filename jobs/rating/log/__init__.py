"""The rating log: an append-only file of JSON lines, in which each line holds the hash of the one before."""
