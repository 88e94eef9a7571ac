"""SQL as text: dialects, reading and translating users' queries, lowering them to the IR, and generating our own."""
