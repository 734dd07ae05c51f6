"""What a skill is: its header, its name and its references."""
