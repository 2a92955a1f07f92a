"""The Celery engine. The store holds the truth; Redis holds only messages and leases."""
