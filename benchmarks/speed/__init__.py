"""Every feature through the window, the command line and Python, on small and large films."""
