"""Run clang-tidy on every file that the given CMake build folders compile, each file once."""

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


def sources_of(folder: str) -> list[str]:
    commands = json.loads(Path(folder, "compile_commands.json").read_text())
    return [entry["file"] for entry in commands]


def main(folders: list[str]) -> int:
    jobs = {source: folder for folder in reversed(folders) for source in sources_of(folder)}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(tidy, jobs, jobs.values()))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
