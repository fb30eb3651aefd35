"""Checks that the Rust source's imports point one way."""
