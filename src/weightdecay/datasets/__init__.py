"""The names, attributes and coordinates that turn a solver's arrays into a Dataset."""
