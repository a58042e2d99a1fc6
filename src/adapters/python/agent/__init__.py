"""What the server adds to debugpy inside the debugged program.

pydevd, debugpy's engine, traces the program and carries the messages. These modules decide what a traced event means
and answer the requests about breakpoints, stops and values. Only `engine` touches pydevd. These do not import it, even
indirectly: those for values (`objects`, `arrays`, `previews`, `contents`, `evaluation`, `variables`), for traced calls
(`frames`, `calls`), `rules` and `source`.
"""
