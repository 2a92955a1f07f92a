"""How much to label: simulates studies of several sizes, each with the interval that a job would publish.

A `Population` stands for what is believed before labelling: guesses, or a pilot's clusters. `smallest_study`
finds the size at which enough of its simulated studies reach a `Goal`.
"""
