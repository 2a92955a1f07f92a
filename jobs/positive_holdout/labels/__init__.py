"""Blind reviews: their files, importing them, and the consensus masks that they give."""
