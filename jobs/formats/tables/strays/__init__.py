"""Finds the rows of a table that are no records: a second header, units, a note, a total or a subtotal.

A row is judged on all the columns, by how it differs from the other rows and by whether it sums them up.
"""

from jobs.formats.tables.strays.finding import Stray, find_strays

__all__ = ["Stray", "find_strays"]
