"""Following upstream: installing a source's version, and merging it into forks."""
