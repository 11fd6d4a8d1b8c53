"""Causal graphs: their text, separation, latent projection and twin networks."""
