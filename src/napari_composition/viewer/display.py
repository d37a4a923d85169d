"""Whether napari can open here. Qt aborts the process where it cannot, so a child finds out."""

import subprocess
import sys

_NO_QT = 3
_PROBE = f"""
try:
    from qtpy.QtGui import QGuiApplication, QOpenGLContext
except ImportError:
    raise SystemExit({_NO_QT})
application = QGuiApplication([])
raise SystemExit(application.platformName() == "offscreen" or not QOpenGLContext().create())
"""


def why_no_window() -> str:
    """What is missing, as the end of a sentence. Empty if nothing is."""
    status = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True).returncode
    if status == _NO_QT:
        return 'Qt is not installed, or cannot load. pip install "napari[pyside6]" installs it.'
    return "there is no display with OpenGL that Qt can use." if status else ""
