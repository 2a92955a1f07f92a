"""From a map to a defended area: `map-sample` draws a probability sample, and `map-accuracy` estimates."""
