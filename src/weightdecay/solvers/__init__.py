"""The solvers for Saad and Rattray's model. Each takes the settings of one run and returns arrays."""
