"""Score streams, and the alerts that they give."""
