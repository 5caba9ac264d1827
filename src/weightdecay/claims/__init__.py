"""The papers' statements, judged from Datasets alone. `verdict.claim` declares one."""
