"""From an annotation tool's export to what it marks on each crop of a snapshot."""
