"""The network, its learning rule and its inputs. docs/architecture.md says how the pieces fit."""
