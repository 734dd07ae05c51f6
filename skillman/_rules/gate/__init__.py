"""Whether a skill has lost what it held."""
