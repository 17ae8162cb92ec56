"""What characters know from their owner: sentences, files, folders and feeds."""
