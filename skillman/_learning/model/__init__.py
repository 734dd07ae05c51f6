"""Asking a model: fitted to its window, within the spending limit, and on record."""
