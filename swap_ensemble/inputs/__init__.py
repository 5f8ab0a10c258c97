"""What exports, golds, truth, priors and the other files of a search mean."""
