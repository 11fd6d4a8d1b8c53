"""Tables and structural models, and the value of an expression on either."""
