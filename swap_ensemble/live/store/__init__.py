"""The service's state file: a SQLite database whose log of classifications is the truth."""
