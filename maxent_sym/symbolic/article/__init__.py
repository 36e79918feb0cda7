"""The document of a derivation: the general argument, what it says of one problem, and its file formats."""
