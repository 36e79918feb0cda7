"""Maximum likelihood for any energy."""
