"""Pure rules: bytes in, values out. No disk, git, clock or printing."""
