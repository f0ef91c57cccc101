"""The one reader of users' tables, however they were saved."""

from cmi_utils.reading.tables import conform, find_column, read_table, repair_ids

__all__ = ["conform", "find_column", "read_table", "repair_ids"]
