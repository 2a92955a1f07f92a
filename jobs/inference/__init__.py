"""From checkpoints to predictions. Only this folder imports torch, and only when a shard needs it."""
