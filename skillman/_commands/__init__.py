"""What each command does. The command line and the API both call these."""
