"""What a skill is: parsing, paths, the gate and risks. These are pure functions."""
