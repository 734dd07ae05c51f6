"""Merging upstream into a fork: what the symmetric rules cannot do without knowing the sides."""
