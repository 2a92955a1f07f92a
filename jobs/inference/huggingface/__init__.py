"""Reads and runs a folder that the transformers library wrote."""
