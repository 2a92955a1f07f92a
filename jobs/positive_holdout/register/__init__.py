"""Drafting a protocol from a snapshot and its models."""
