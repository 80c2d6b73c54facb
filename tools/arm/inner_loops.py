"""Check that the NEON inner loops keep off the stack, and give llvm-mca's estimates for them.

An inner loop is a backward branch over straight-line code that multiplies. Every one is checked,
and each kernel's largest is estimated.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# The object file, and a pattern for its functions.
KERNELS = {
    "float32 product": ("neon/matrix_float", "walk_tiles|multiply"),
    "8-bit product, neon": ("neon/matrix_integer", "walk_tiles|multiply"),
    "8-bit product, neon-dot": ("neon_dot/matrix_integer", "walk_tiles|multiply"),
    "8-bit product, neon-i8mm": ("neon_i8mm/matrix_integer", "walk_tiles|multiply"),
    "float32 depthwise 3x3": ("neon/spatial_windows", "float32_3x3$"),
    "float32 depthwise 3x3, stride 2": ("neon/spatial_windows", "float32_3x3_stride2"),
    "float32 depthwise 5x5": ("neon/spatial_windows", "float32_5x5"),
    "float32 depthwise, any size": ("neon/spatial_windows", "float32_any"),
    "8-bit depthwise, neon": ("neon/spatial_woven", "filter"),
    "8-bit depthwise, neon-dot": ("neon_dot/spatial_woven", "filter"),
}
PRODUCTS = {r"fmla|smlal2?\tv\d+\.4s": 4, r"sm(ull|lal)2?\tv\d+\.8h": 8, "sdot": 16, "smmla": 32}
# LLVM 14 has no models of the Neoverse cores, and gives them the Cortex-A57's.
CORES = ("cortex-a53", "cortex-a55", "neoverse-n2", "apple-m1")
ITERATIONS = 100

Loop = list[str]


def loops_of(function: str) -> Iterator[Loop]:
    code = {int(at, 16): text for at, text in re.findall(r"^ *(\w+):\t(.*)", function, re.M)}
    for end, text in code.items():
        if branch := re.match(r"(?:b\.\w+\t|cbn?z\t\w+, )(\w+) <", text):
            body = [code[at] for at in range(int(branch[1], 16), end, 4)]
            if not any(re.match(r"(b|cbn?z|tbn?z|ret)\b", line) for line in body):
                yield [*body, "b.ne ."]


def products_of(loop: Loop) -> int:
    return sum(n for line in loop for form, n in PRODUCTS.items() if re.match(form, line))


def inner_loops(path: Path, pattern: str) -> list[Loop]:
    command = ["aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", str(path)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [
        loop
        for name, function in re.findall(r"^\w+ <(.*?)>:\n(.*?)(?:\n\n|\Z)", listing, re.M | re.S)
        if re.match(pattern, name)
        for loop in loops_of(function)
        if products_of(loop) > 0
    ]


def products_per_cycle(loop: Loop, core: str) -> str:
    """A dash where the core lacks one of the instructions."""
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    run = subprocess.run(command, input="\n".join(loop), capture_output=True, text=True)
    cycles = re.search(r"Total Cycles: +(\d+)", run.stdout)
    if cycles is None or "error" in run.stderr:
        return "-"
    return f"{ITERATIONS * products_of(loop) / int(cycles[1]):.1f}"


def main(folder: Path) -> int:
    rows = [["Kernel", "Loops", "Spilling", "Instructions", "Products", *CORES]]
    rows.append(["---"] * len(rows[0]))
    spilling = 0
    for name, (source, pattern) in KERNELS.items():
        loops = inner_loops(folder / f"{source}.c.o", pattern)
        spills = sum(any("[sp" in line for line in loop) for loop in loops)
        spilling += spills
        largest = max(loops, key=lambda loop: (products_of(loop), -len(loop)))
        figures = map(str, (len(loops), spills, len(largest), products_of(largest)))
        rows.append([name, *figures, *(products_per_cycle(largest, core) for core in CORES)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return 1 if spilling else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
