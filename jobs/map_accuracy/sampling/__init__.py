"""The job `map-sample`: counts a map, and draws a stratified sample of its pixels or tiles."""
