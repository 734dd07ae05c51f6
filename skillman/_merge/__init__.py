"""The three-way merge. See docs/text-merge.md."""
