"""Combine several people's answers into one, by how far each can be trusted."""
