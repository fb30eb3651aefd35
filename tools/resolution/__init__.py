"""Holds `reader_schema` against Java's Avro."""
