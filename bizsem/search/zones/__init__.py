"""What a verdict assumes of time zones."""
