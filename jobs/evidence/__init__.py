"""Checking published evidence: hashes, signatures, recomputation, and the record of those checks."""
