"""The Celery application. Start a role with `python -m worker ROLE`."""
