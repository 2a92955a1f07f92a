"""Says why work is repeated: what differs between a submission and the nearest earlier run of its job.

It only informs. It writes nothing, and a record that cannot be read just leaves less to say.
"""
