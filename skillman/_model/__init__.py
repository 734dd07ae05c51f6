"""Asking a model: its settings, its limits and its saved runs."""
