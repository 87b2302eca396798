"""The `errant` command."""
