"""Dense and sparse tensors with named axes, and their contraction."""
