"""The rewrites that `stepwise` offers. They are proposals: the kernel says which of them hold."""
