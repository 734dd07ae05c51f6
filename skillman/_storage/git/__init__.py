"""The repository around a library."""
