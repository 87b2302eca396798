"""Flow, dictionaries and streaklines, as functions on arrays."""
