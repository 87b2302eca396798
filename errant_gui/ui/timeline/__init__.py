"""The timeline dock: transport, filmstrip and activation curves."""
