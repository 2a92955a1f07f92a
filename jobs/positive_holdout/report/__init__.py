"""What a freeze and an evaluation publish: files, page and summary."""
