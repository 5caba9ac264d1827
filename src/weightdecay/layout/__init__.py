"""How one scenario's model lies in memory. The mathematics is in `model/`, and never allocates or counts anything.

`ode_model` puts together the arrays for the equations, and `finite_model` those for a simulation.
"""
