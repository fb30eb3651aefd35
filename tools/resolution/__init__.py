"""Compares lakekey's `reader_schema` resolution with Java's Avro."""
