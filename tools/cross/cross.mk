# Other systems' builds, made and run on x86-64 Debian 12: see docs/reference/platforms.md.

CROSS := $(abspath build/cross)
WINDOWS_PYTHON := $(CROSS)/windows-python
FREE_PYTHON := $(CROSS)/free-threaded-python
WINE := WINEPREFIX=$(CROSS)/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Most of the other files need more than NumPy, or links, permissions and limits as POSIX has them.
WINDOWS_TESTS ?= tests/released tests/runtime/test_carry.py $(addprefix tests/api/test_,calls.py \
    concurrency.py custom_ops.py inputs.py misuse.py options.py pickling.py streams.py tensor.py)
FREE_THREADED_TESTS := $(addprefix tests/api/test_,calls.py concurrency.py custom_ops.py streams.py) \
    tests/runtime

.PHONY: test-windows test-arm32 build-macos test-free-threaded

# $(call cross_build,TARGET,CMAKE_OPTIONS,BUILD_OPTIONS) builds in $(CROSS)/TARGET.
define cross_build
ZIG=$$($(BIN)/python -c 'import ziglang; print(*ziglang.__path__)')/zig ZIG_TARGET=$(1) \
    $(BIN)/cmake -S csrc -B $(CROSS)/$(1) -G Ninja --log-level=WARNING -DPYNN_TESTS=ON \
    -DPYNN_WERROR=ON --toolchain $(abspath tools/cross/zig.cmake) $(2)
$(BIN)/cmake --build $(CROSS)/$(1) --parallel $(JOBS) $(3)
endef

# $(call same_digests,COMMAND) checks that every back end there gives the integers of this machine.
same_digests = test "$$($(1) | tr -d '\r' | uniq)" = "$$(build/native/tests/digest | uniq)"

$(WINDOWS_PYTHON): | $(VENV)/pyvenv.cfg
	micromamba create --quiet --yes --prefix $@ --platform win-64 -c conda-forge python=3.11
	$(PIP) --target $@/Lib/site-packages --platform win_amd64 --python-version 3.11 \
	    --only-binary=:all: numpy==1.26.4 pytest colorama

# Under Wine, Python cannot start with its output in a file, so that goes through a pipe.
test-windows: SHELL := bash -o pipefail
test-windows: install $(VENV)/cross.ready $(WINDOWS_PYTHON)
	$(call cross_build,x86_64-windows-gnu,-DPYNN_PYTHON=ON -DCMAKE_POLICY_DEFAULT_CMP0201=NEW \
	    -DPython_EXECUTABLE=$(BIN)/python -DPython_INCLUDE_DIR=$(WINDOWS_PYTHON)/include \
	    -DPython_SABI_LIBRARY=$(WINDOWS_PYTHON)/libs/python3.lib \
	    -DPython_NumPy_INCLUDE_DIR=$(WINDOWS_PYTHON)/Lib/site-packages/numpy/core/include)
	ls $(CROSS)/x86_64-windows-gnu/tests/test_*.exe | $(WINE) xargs -t -n 1 -P $(JOBS) wine
	$(call same_digests,$(WINE) wine $(CROSS)/x86_64-windows-gnu/tests/digest.exe)
	rm -rf $(WINDOWS_PYTHON)/Lib/site-packages/pynn
	cp -R pynn $(WINDOWS_PYTHON)/Lib/site-packages
	cp $(CROSS)/x86_64-windows-gnu/_core*.pyd $(WINDOWS_PYTHON)/Lib/site-packages/pynn/_core.pyd
	$(WINE) PYTHONSAFEPATH=1 PYTHONPATH=tools/arm wine $(WINDOWS_PYTHON)/python.exe -m pytest -q \
	    -p numpy_only -p no:cacheprovider $(WINDOWS_TESTS) </dev/null 2>&1 | cat

# The processor is what a 32-bit Raspberry Pi OS reports, and must not choose the kernels.
test-arm32: install
	$(BIN)/cmake -S csrc -B $(CROSS)/arm32 -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux \
	    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=arm-linux-gnueabihf-gcc \
	    -DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-arm -DPYNN_TESTS=ON
	$(BIN)/cmake --build $(CROSS)/arm32 --parallel $(JOBS)
	$(BIN)/ctest --test-dir $(CROSS)/arm32 --parallel $(JOBS) --output-on-failure
	$(call same_digests,qemu-arm $(CROSS)/arm32/tests/digest)

# Nothing here can run the result.
build-macos: $(VENV)/build.ready $(VENV)/cross.ready
	$(call cross_build,aarch64-macos,,--target classify)

$(FREE_PYTHON):
	micromamba create --quiet --yes --prefix $@ -c conda-forge python-freethreading=3.14 pip
	$@/bin/python -m pip install --quiet --group build pytest

test-free-threaded: $(FREE_PYTHON)
	PATH=$(FREE_PYTHON)/bin:$$PATH python -m pip install --quiet --no-build-isolation \
	    -Cbuild-dir=$(CROSS)/free-threaded -Ccmake.define.PYNN_WERROR=$(WERROR) .
	PYTHONSAFEPATH=1 PYTHONPATH=tools/arm $(FREE_PYTHON)/bin/python -m pytest -q -p numpy_only \
	    -p no:cacheprovider $(FREE_THREADED_TESTS)
