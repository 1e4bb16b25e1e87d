"""The vision-language model (VLM), which captions a frame and answers questions."""
