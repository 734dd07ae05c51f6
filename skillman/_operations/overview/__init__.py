"""What `status` tells: of the library here, and of what upstream has waiting."""
