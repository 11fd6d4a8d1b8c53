"""From the counts of studies to probabilities, means, intervals and tests."""
