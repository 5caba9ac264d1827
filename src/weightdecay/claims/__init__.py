"""The papers' statements, judged from Datasets alone. `weightdecay.products` says how a group is declared."""
