"""Blind rating in the browser: clips, queues, the log and the web application. It knows no job family."""
