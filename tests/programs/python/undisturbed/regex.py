import re

print("matching", flush=True)
re.match(r"(a+)+$", "a" * 60 + "b")  # @here
