"""The bundle's program: the command or, on a double click, the start page."""

import multiprocessing
import os
import sys
import webbrowser

from allsharp.cli.main import run

if __name__ == "__main__":
    multiprocessing.freeze_support()
    if sys.platform == "linux":  # the browser must load the system's libraries, not the bundle's
        libraries = f"LD_LIBRARY_PATH={os.environ.get('LD_LIBRARY_PATH_ORIG', '')}"
        opener = webbrowser.BackgroundBrowser(["env", libraries, "xdg-open", "%s"])
        webbrowser.register("desktop", None, opener, preferred=True)
    if len(sys.argv) == 1:
        sys.argv.append("view")
    run()
