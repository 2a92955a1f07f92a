"""From predictions and masks to pixel counts, rates and intervals."""
