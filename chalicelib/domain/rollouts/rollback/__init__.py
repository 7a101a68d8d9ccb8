"""The one way back, whoever asks for it: where it lands, with which weights, and what is undone in place."""
