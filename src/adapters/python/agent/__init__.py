"""What the server adds to debugpy inside the debugged program.

pydevd, debugpy's engine, traces the program and carries the messages. These modules decide what a traced event means
and answer the requests about breakpoints, stops and values. Only `engine` touches pydevd. The modules for values and
rules (`objects`, `previews`, `evaluation`, `variables`, `rules`) and `source` do not import it, even indirectly.
"""
