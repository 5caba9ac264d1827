"""What a result came from: the code that can run, a hash of it, and the libraries beneath it."""
