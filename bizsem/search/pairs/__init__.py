"""What is particular to comparing two queries: float noise, and the words of its findings."""
