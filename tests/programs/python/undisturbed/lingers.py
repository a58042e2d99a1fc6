import os
import signal


def greet(name):
    print("hello", name)


greet("world")
# No thread of the debugger's can flush the output after this.
os.kill(os.getpid(), signal.SIGSTOP)
