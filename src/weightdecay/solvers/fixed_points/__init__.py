"""Fixed points of the equations of motion, their stability and their branches. Start at `point`."""
