"""Errant measured beside its peers. Run each as `python -m benchmarks.NAME FOLDER`."""
