"""Blind kits: what a reviewer is given to draw labels in an annotation tool. One file a tool."""
