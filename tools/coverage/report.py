"""Prints the line coverage of the C core by folder, and fails if the total is too low.

Usage: report.py BUILD_FOLDER. It also writes BUILD_FOLDER/missed.txt, the lines that never ran.
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

LEAST_PERCENT = 95
CORE = Path(__file__).resolve().parents[2] / "csrc"


def lines_by_file(build: Path) -> dict[Path, dict[int, bool]]:
    """Whether each line that was compiled has run."""
    merged = build / "merged.profdata"
    profiles = (build / "profiles").glob("*.profraw")
    subprocess.run(["llvm-profdata", "merge", "-sparse", "-o", merged, *profiles], check=True)
    programs = [f"-object={path}" for path in (build / "tests").glob("test_*")]
    export = ["llvm-cov", "export", "-format=lcov", f"-instr-profile={merged}"]
    text = subprocess.check_output([*export, build / "_core.abi3.so", *programs], text=True)
    files: dict[Path, dict[int, bool]] = defaultdict(dict)
    for record in text.splitlines():
        kind, _, value = record.partition(":")
        if kind == "SF":
            lines = files[(build / value).resolve()]
        elif kind == "DA":
            number, count = map(int, value.split(","))
            lines[number] = lines.get(number, False) or count != 0
    return {
        path.relative_to(CORE): lines
        for path, lines in sorted(files.items())
        if path.is_relative_to(CORE) and not path.is_relative_to(CORE / "python")
    }


def main(build: Path) -> int:
    folders: dict[str, list[bool]] = defaultdict(list)
    missed = []
    for path, lines in lines_by_file(build).items():
        folders[path.parts[0]] += lines.values()
        source = (CORE / path).read_text().splitlines()
        missed += [f"csrc/{path}:{n}: {source[n - 1]}\n" for n, ran in lines.items() if not ran]
    (build / "missed.txt").write_text("".join(missed))
    total = [ran for lines in folders.values() for ran in lines]
    for name, ran in (folders | {"total": total}).items():
        print(f"{name:10} {sum(ran):6} of {len(ran):6} lines {sum(ran) / len(ran):7.1%}")
    print(f"The lines that never ran are in {build / 'missed.txt'}.")
    if 100 * sum(total) < LEAST_PERCENT * len(total):
        print(f"The total must be at least {LEAST_PERCENT}%.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
