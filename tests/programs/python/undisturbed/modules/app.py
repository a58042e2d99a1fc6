import sys

print(sorted(name for name in sys.modules if not name.startswith("_") and name not in sys.builtin_module_names and name != "sitecustomize"))
import json, queue, socket, threading, re, ast, platform, traceback, ctypes, enum, typing

owners = [module.OWNER for module in (json, queue, socket, threading, re, ast, platform, traceback, ctypes, enum, typing)]
before = set(sys.modules)
print(owners)  # @here
print(set(sys.modules) - before)
