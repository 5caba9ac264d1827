"""Simulations of the update rule, Eq. (2), with a finite number of inputs. Start at `replicas`."""
