"""Reading the maps: from stored values to scores, ink labels and masks, and the tiles that they lie in."""
