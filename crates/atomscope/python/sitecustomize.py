# Python imports a module of this name as it starts, and the command puts this directory first on its path.
# Any Python may get here, however old, so this file keeps to syntax that all of them take.
import os
import sys

if sys.version_info >= (3, 9):  # noqa: UP036
    import _atomscope

    _atomscope.start()

# The user's environment may have a module of this name too, which this one has hidden.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != os.path.dirname(__file__)]
_own = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    sys.modules["sitecustomize"] = _own
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
