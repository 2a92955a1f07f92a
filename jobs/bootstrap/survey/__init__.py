"""What survey users add to a design: a population size, known totals, or replicate weights."""
