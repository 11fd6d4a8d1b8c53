"""Models in which every node is a parity of bits: what counter-examples to identification are made of."""
