"""What several commands do with a source."""
