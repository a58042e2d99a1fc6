"""Python imports this from PYTHONPATH before it runs the program, so the command itself needs no change.

Every Python that the program starts reads this file, however old. It therefore keeps to syntax that all of them know.
"""

import os
import sys

_version = sys.version.split()[0]
_first = os.environ.pop("MCP_DEBUGGER_FIRST", None)
_advice = ". Name another in executablePath" if _first == "program" else ""
_hidden = set(["_mcp_debugger_boot"] + ([] if "__future__" in sys.modules else ["__future__"]))
try:
    if sys.hexversion < 0x030A0000:
        raise RuntimeError("it is Python " + _version + ", and the debugger needs 3.10" + _advice)
    __import__("_mcp_debugger_boot").follow_program(_first, _hidden)
except Exception as _error:  # Site would reduce any failure to a hint.
    # Any but the launch's own program is better run undebugged than not at all.
    if _first == "program":
        sys.stderr.write("mcp-debugger cannot debug " + sys.executable + ": " + str(_error) + "\n")
        sys.stderr.flush()
        os._exit(1)
    __import__("_mcp_debugger_blind").report(str(_error) + ".")

# This file hides the installation's own sitecustomize, which must still run.
sys.path[:] = [_entry for _entry in sys.path if _entry != os.path.dirname(__file__)]
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this
