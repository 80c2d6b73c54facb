"""Run clang-tidy on every file that a CMake build compiles: ``run_clang_tidy.py BUILD_FOLDER``."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(source: str, folder: str) -> bool:
    command = ["clang-tidy", "--quiet", "-p", folder, source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", flush=True)
    return result.returncode == 0


def main(folder: str) -> int:
    commands = json.loads(Path(folder, "compile_commands.json").read_text())
    sources = dict.fromkeys(entry["file"] for entry in commands)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(lambda source: tidy(source, folder), sources))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
