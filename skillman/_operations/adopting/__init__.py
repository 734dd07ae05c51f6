"""`adopt`: taking over the skills that other tools, or people, put in the agents' folders."""
