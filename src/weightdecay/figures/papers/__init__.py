"""The figures of the two papers. `weightdecay.products` says how one is declared."""
