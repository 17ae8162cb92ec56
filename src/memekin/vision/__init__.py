"""Reading pictures and drawing memes."""
