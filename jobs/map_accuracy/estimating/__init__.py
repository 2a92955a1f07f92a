"""The job `map-accuracy`: estimates each class's area and accuracy from a labelled sample."""
