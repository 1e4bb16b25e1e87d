"""Reading the print in a picture."""
