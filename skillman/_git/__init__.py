"""Git: pygit2 for objects, and the program for status, ignores, commits and fetching."""
