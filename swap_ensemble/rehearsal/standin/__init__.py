"""A stand-in for Zooniverse on loopback, with its delays and faults, for rehearsals and tests."""
