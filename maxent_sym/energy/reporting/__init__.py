"""An Ising fit in the data's own words, and in pictures."""
