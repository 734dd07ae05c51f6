"""The frame that every changing command runs in."""
