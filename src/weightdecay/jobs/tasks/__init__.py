"""What workers do. Each module has a pool of its own."""
