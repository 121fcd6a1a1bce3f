"""The paper's data set, training recipe and experiments."""
