"""Opening cameras, devices and images, which the client and the server both do."""
