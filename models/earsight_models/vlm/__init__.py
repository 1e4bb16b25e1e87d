"""The stock vision-language model, and the adapter that makes it brief."""
