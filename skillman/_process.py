"""Whose process this is. What a whole process shares is a host's to set, not a library's."""

is_ours = False
"""True under the `skillman` command."""
