"""What several commands do to one skill."""
