"""What a run publishes: the evidence gate, the warnings, `ink-validation.json`, the page and the summary."""
