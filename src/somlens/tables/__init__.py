"""Files, columns and joins."""
