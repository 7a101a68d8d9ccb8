"""What runs in Lambda. No Python name in it is public."""

import gc

# Starting up makes a great many objects that all stay alive. Python's usual threshold of 700 has the collector walk
# them again and again, which takes a tenth of a cold start.
gc.set_threshold(200_000)
