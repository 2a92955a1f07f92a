"""What all the jobs of a study share: its settings, its registration, its manifest and its tables."""
