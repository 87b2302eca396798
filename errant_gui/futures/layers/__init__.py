"""Split a still into articulated figures and a background, and animate them, without torch."""
