"""A solution as a `scipy.stats` distribution."""
