"""The one vocabulary for prose and frontmatter."""
