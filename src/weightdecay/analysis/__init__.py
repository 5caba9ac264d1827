"""Reading results: what was run, what can be measured on it, and which figures and claims it is enough for."""
