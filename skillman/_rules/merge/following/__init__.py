"""Merging upstream into a fork, which means "upstream, except for these places"."""
