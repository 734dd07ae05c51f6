"""The finer rules for what a line merge leaves of Markdown."""
