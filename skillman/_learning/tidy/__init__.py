"""The two passes that consolidate and never erase: `curate` and `consolidate`."""
