import os
import sys

print(sys.stdout.line_buffering, sys.stdout.write_through)  # @here
if os.fork():
    os.wait()
