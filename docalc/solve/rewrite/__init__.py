"""The rewriting engine of `verify` and `simplify`. It searches, and all that it finds is kernel steps."""
