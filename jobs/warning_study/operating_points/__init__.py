"""`operating-points`: the thresholds that hold each system to each alert load."""
