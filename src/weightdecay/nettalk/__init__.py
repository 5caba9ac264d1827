"""Section 6 of Krogh and Hertz: learning to pronounce English words."""
