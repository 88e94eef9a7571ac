"""Reading users' SQL. sqlglot can be slow or overflow on odd input, so only a worker process imports it."""
