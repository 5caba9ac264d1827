"""How one scenario's model lies in memory, and the few loops that depend on that, such as the product L C + C Lᵀ + D.

`ode_model` puts together the arrays for the equations, and `finite_model` those for a simulation.
"""
