"""What is computed: the runtime, the statistics and one folder for each family of jobs."""
