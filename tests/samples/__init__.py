"""Synthetic films and shot lists, with their right answers."""
