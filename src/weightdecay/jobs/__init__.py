"""The Python behind the rules in `workflow/`: what each job is given, and the parts of its script that are shared."""
