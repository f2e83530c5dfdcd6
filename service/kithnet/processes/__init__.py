"""Child processes: what they inherit, and that none outlives its work or the hub."""

import sys

NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0  # For `creationflags`: a console program opens none.
