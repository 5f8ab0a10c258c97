"""The crowd models: arrays of votes in, skills and evidence out."""
