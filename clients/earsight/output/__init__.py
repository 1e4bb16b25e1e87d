"""Events as lines on a terminal, and as subtitles."""
