"""Looks after an installation: `doctor` examines it, and `prepare` readies it for life without a network."""
