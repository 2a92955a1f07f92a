"""From bundles into a paper: a headline table with its methods, and what differs between two results."""
