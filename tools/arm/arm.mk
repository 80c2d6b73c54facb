# Building, testing and counting AArch64 code on an x86-64 Debian 12 machine: see docs/internals/arm.md.

ARM := $(abspath build/arm)
ARM_PYTHON := tools/arm/python
ARM_CPUS := cortex-a53 neoverse-n1 max
ARM_TESTS ?= tests/operators tests/compiler tests/runtime
CPU ?= neoverse-n1
COUNT = QEMU_CPU=$(CPU) QEMU_PLUGIN=file=$(ARM)/count_plugin.so,counts=$(ARM)/counts \
    PYTHONPATH=tools/arm:$(ARM)/peers $(ARM_PYTHON)
NEON_KERNELS := $(wildcard csrc/kernels/neon*/*.c)
KERNEL_TESTS := $(basename $(notdir $(wildcard tests/c/kernels/test_*.c)))
CLANG_KERNELS := $(NEON_KERNELS:csrc/%=CMakeFiles/pynn.dir/%.o)

.PHONY: test-neon lint-neon configure-neon build-neon test-neon-python test-neon-clang \
    count-instructions count-litert count-onnxruntime count-pooling inner-loops

ifeq ($(filter aarch64 arm64,$(shell uname -m)),)

test-neon: build-neon
	$(MAKE) --no-print-directory --jobs $(JOBS) --output-sync test-neon-python test-neon-clang \
	    $(addprefix test-neon-as-,$(ARM_CPUS))

lint-neon: configure-neon $(VENV)/lint.ready
	printf '%s\n' $(NEON_KERNELS) csrc/base/os/cpu.c | xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet \
	    -p $(ARM)/cmake

else # NEON is native here, and it is the x86 kernels that need emulation.

test-neon: test
lint-neon: lint
ifneq ($(shell command -v x86_64-linux-gnu-gcc),)
test-neon: test-x86
endif

endif

# QEMU 7.2 emulates AVX2, but not AVX-512.
.PHONY: test-x86
test-x86: $(VENV)/build.ready
	$(BIN)/cmake -S csrc -B build/x86 -G Ninja -DCMAKE_SYSTEM_NAME=Linux \
	    -DCMAKE_SYSTEM_PROCESSOR=x86_64 -DCMAKE_C_COMPILER=x86_64-linux-gnu-gcc \
	    -DCMAKE_EXE_LINKER_FLAGS=-static -DPYNN_TESTS=ON -DPYNN_WERROR=ON
	$(BIN)/cmake --build build/x86 --parallel $(JOBS) --target $(KERNEL_TESTS)
	set -e; for test in $(KERNEL_TESTS); do qemu-x86_64 -cpu max build/x86/tests/$$test; done

$(ARM)/root.ready: tools/arm/fetch_root.sh
	$< $(ARM) python3 libpython3-dev python3-numpy python3-pytest-xdist
	@touch $@

# NumPy's headers are the host's NumPy 2, as in a wheel's build. The tests then run on NumPy 1.24.
configure-neon: $(VENV)/build.ready $(ARM)/root.ready
	$(BIN)/cmake -S csrc -B $(ARM)/cmake -G Ninja --log-level=WARNING \
	    --toolchain $(abspath tools/arm/toolchain.cmake) -DARM_ROOT=$(ARM)/root \
	    -DPython_EXECUTABLE=$(BIN)/python -DPYNN_PYTHON=ON -DPYNN_TESTS=ON -DPYNN_WERROR=ON

build-neon: configure-neon
	$(BIN)/cmake --build $(ARM)/cmake --parallel $(JOBS)
	$(call copy_package,$(ARM)/site,$(ARM)/cmake)

test-neon-as-%:
	@set -e; for test in $(KERNEL_TESTS); do \
	    echo "$$test as $*"; qemu-aarch64 -cpu $* -L $(ARM)/root $(ARM)/cmake/tests/$$test; done

# Apple's compiler is Clang. Linked first, its NEON kernels replace those in GCC's library.
test-neon-clang:
	$(BIN)/cmake -S csrc -B $(ARM)/clang -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang \
	    --toolchain $(abspath tools/arm/toolchain.cmake) -DPYNN_WERROR=ON
	$(BIN)/cmake --build $(ARM)/clang --parallel 1 --target $(CLANG_KERNELS)
	@set -e; cd $(ARM)/clang; for test in $(KERNEL_TESTS); do \
	    aarch64-linux-gnu-gcc ../cmake/tests/CMakeFiles/$$test.dir/kernels/$$test.c.o \
	        $(CLANG_KERNELS) ../cmake/tests/libtest_support.a ../cmake/libpynn.a -lm -o $$test; \
	    echo "$$test by Clang"; qemu-aarch64 -cpu max -L $(ARM)/root $$test; done

test-neon-python:
	QEMU_CPU=max PYTHONPATH=tools/arm $(ARM_PYTHON) -m pytest -q -n $(JOBS) -p numpy_only \
	    -p no:cacheprovider $(ARM_TESTS)

$(ARM)/count_plugin.so: tools/arm/count_plugin.c
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -shared -fPIC $< -o $@

count-instructions: build-neon $(ARM)/count_plugin.so
	$(COUNT) tools/arm/count_models.py $(OPTIONS) $(MODELS)

$(ARM)/peers: $(VENV)/pyvenv.cfg $(ARM)/root.ready
	tools/arm/fetch_root.sh $(ARM) libstdc++6
	$(PIP) --upgrade --target $@ --no-deps --only-binary=:all: --python-version 3.11 \
	    --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
	    ai-edge-litert onnxruntime

# The peers read /proc/cpuinfo, and LiteRT crashes on the host's. QEMU looks in the root first.
count-litert count-onnxruntime: count-%: build-neon $(ARM)/count_plugin.so $(ARM)/peers
	mkdir -p $(ARM)/root/proc
	$(COUNT) tools/arm/cpuinfo.py >$(ARM)/root/proc/cpuinfo
	$(COUNT) tools/arm/count_models.py --peer $* $(OPTIONS) $(MODELS)

$(ARM)/compute_library_pooling.so: tools/arm/compute_library_pooling.cpp $(ARM)/root.ready
	tools/arm/fetch_root.sh $(ARM) libarm-compute-dev libstdc++-12-dev
	clang++ --target=aarch64-linux-gnu --sysroot=$(ARM)/root --gcc-toolchain=$(ARM)/root/usr \
	    -O2 -shared -fPIC $< -o $@ -larm_compute -larm_compute_core

count-pooling: build-neon $(ARM)/count_plugin.so $(ARM)/compute_library_pooling.so
	$(COUNT) tools/arm/count_pooling.py $(OPTIONS) $(ARM)/compute_library_pooling.so

inner-loops: build-neon
	$(BIN)/python tools/arm/inner_loops.py $(ARM)/cmake/CMakeFiles/pynn.dir/kernels
