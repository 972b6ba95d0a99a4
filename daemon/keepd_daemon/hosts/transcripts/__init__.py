"""What reading a transcript takes, whichever host wrote it."""
