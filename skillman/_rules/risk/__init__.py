"""What is newly risky in an incoming change."""
