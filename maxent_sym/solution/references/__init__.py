"""Reference files: writing them, reading them, and holding them to their word."""
