"""Work on the whole account, which goes on by cursor: the sweep and clean-up."""
