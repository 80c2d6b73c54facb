"""Print the /proc/cpuinfo that the emulated core would have. QEMU 7.2 shows the host's instead."""

import os

ARMV8_0 = "fp asimd aes pmull sha1 sha2 crc32 cpuid"
ARMV8_2 = f"{ARMV8_0} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"
# Part numbers and features. `max` is no real core, and poses as Neoverse N2.
CORES = {
    "cortex-a53": (0xD03, ARMV8_0),
    "neoverse-n1": (0xD0C, ARMV8_2),
    "max": (0xD49, f"{ARMV8_2} i8mm"),
}

if __name__ == "__main__":
    part, features = CORES[os.environ["QEMU_CPU"].partition(",")[0]]
    for processor in range(os.sysconf("SC_NPROCESSORS_CONF")):
        print(f"processor\t: {processor}\nFeatures\t: {features}\nCPU implementer\t: 0x41")
        print(f"CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {part:#x}")
        print("CPU revision\t: 0\n")
