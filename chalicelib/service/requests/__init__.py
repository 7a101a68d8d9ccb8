"""Takes requests from people: each reads AWS, decides, commits once, and asks the worker to look."""
