"""Integration of the equations of motion, Eq. (3), in the limit of many inputs. Start at `integrator`."""
