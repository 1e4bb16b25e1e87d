"""Opens files, cameras and pipes as the bytes that a server takes."""
