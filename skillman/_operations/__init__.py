"""What the commands do. Each operation returns a typed result and never prints."""
