"""Pictures in, captions and statuses out."""
