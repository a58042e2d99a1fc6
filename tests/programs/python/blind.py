"""Runs `after` where the debugger may not see it. The argument says how."""

import atexit
import os
import subprocess
import sys
import threading


def after():
    print("after ran")  # @after


def endless():
    endless()


def overflow():
    try:
        endless()
    except RecursionError:
        after()


class Finalized:
    def __del__(self):
        after()


def in_subinterpreter():
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    code = f"import runpy, sys; sys.argv = ['', 'after']; runpy.run_path({__file__!r})"
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, code)
    interpreters.destroy(interpreter)


how = sys.argv[1]
if how == "isolated":
    subprocess.run([sys.executable, "-I", __file__, "after"])
elif how == "exec":
    os.execve(sys.executable, [sys.executable, __file__, "after"], {})
elif how == "untraced":
    sys.settrace(None)
    after()
elif how == "outlived":
    atexit.register(after)
    threading.Thread(target=threading.main_thread().join).start()
elif how == "finalized":
    survivor = Finalized()
elif how == "never":
    threading.Thread(target=threading.main_thread().join).start()
else:
    globals()[how]()
