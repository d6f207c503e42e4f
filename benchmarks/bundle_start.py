"""How long a bundle takes from its start to the first picture, compiling and not.

python benchmarks/bundle_start.py dist/allsharp-VERSION-linux-x86_64.tar.gz STACK
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("stack", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(arguments.archive, folder)
        program = Path(folder, "allsharp", "allsharp")
        for name in ("first", "second"):
            start, output = time.perf_counter(), Path(folder, f"{name}.jpg")
            command = [program, "stack", arguments.stack, "-o", output]
            subprocess.run(command, check=True, capture_output=True)
            print(f"{name} run: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
