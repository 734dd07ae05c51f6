"""The finer rules for frontmatter."""
