"""Users' tables of numbers: reading them, and averaging over them exactly."""
