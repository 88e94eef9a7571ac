"""What any program needs: values, errors, files, the cache and processes."""
