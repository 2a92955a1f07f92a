"""`sample`: the clips to rate, each with its inclusion probability, and the raters' queues."""
