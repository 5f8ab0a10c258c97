"""Models of the crowd, which turn votes into evidence and skills."""
