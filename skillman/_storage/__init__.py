"""The library on disk and in git, and the one transaction that changes it."""
