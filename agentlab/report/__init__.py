"""What a run leaves for its reader: words, JSON, tables and pictures."""
