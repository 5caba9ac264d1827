"""The parts of a quick look, which knows of no kind in particular."""
