"""The schedules that minimise the final error, by Eqs. (6) to (11). Start at `search`."""
