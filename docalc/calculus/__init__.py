"""The trusted kernel: the rules, proofs, and the checker that replays them."""
