"""Lets the tests import the SDK, and the packages that `tickcell build` has installed."""

import sys
from pathlib import Path

project = Path(__file__).parent.parent
sys.path[:0] = [str(project / "sdk/python"), str(project / ".build/packages")]
