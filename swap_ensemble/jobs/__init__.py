"""What each command does, from files to files, callable from Python."""
