"""Files on disk: where a library keeps them, its stored records, and the system calls."""
