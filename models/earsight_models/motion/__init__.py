"""C3D motion features."""
