"""AWS's JSON: its paths, its normal form, and how two documents differ."""
