"""The three-way merge. See docs/architecture.md."""
