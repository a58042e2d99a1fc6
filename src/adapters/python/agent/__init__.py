"""The debugger inside a Python program. It uses the standard library alone.

An engine traces the program and carries the messages: ours (`monitoring` from Python 3.12, `tracing` before it), or
debugpy's (`pydevd_engine`). The other modules decide what a traced event means, and answer the requests about
breakpoints, stops and values.

What these modules import is a private copy, which the boot code takes out of `sys.modules` again. So they must find the
program's own classes through `sys.modules`, and must call nothing that imports a module when it runs, as `traceback`,
`linecache`, `ast.walk` and `ast.unparse` do. They read files with `FileIO`, since a test may have mocked `open`.
"""
