"""Writes one stream of changes to Hudi with and without lakekey, and compares the tables."""
