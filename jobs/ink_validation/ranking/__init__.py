"""The job `ink-ranking`: several models on several segments, in the order of their ROC AUC."""
