"""A library: its records, and snapshot, evaluate, render, capture and apply."""
