"""Bundles: plain folders whose files `SHA256SUMS` lists, on disk and in the store."""
