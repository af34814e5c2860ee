"""Find the table in a file, read its cells unchanged, and write them back with new columns."""
