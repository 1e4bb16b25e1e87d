"""What is in a picture, by two witnesses: the detector, and the image-text model."""
