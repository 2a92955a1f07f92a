"""Which rules of blindness the rating server enforced, as its log shows, and which are only declared."""
