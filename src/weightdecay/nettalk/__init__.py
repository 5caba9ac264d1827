"""Section 6 of Krogh and Hertz, in which a network learns to pronounce English words.

`training` runs the experiment. It reads the words with `corpus`, divides them with `pools`, encodes their sounds with
`phonemes`, and trains the network of `backprop`.
"""
