"""Reads ONNX files, before any runtime sees them."""
