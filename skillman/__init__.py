"""A git-backed manager for AI-agent skills."""
