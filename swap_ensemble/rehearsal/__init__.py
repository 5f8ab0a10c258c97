"""A whole campaign on this machine: the real service, a stand-in Zooniverse, a simulated crowd."""
