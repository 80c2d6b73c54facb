# The AVX-512 and AVX-VNNI kernels on any CPU with AVX2, over SIMDe: see docs/internals/kernels.md.
# Only those kernels are compiled again. Linked first, they replace their namesakes in the library.

EMULATED := build/emulated
EMULATED_CORE ?= build/native
EMULATED_TESTS := $(wildcard tests/c/kernels/test_*.c) tests/c/layers/test_random_layers.c
EMULATED_KERNELS := $(wildcard csrc/kernels/avx512/*.c csrc/kernels/avx_vnni/*.c)
EMULATED_OBJECTS := $(patsubst %.c,$(EMULATED)/%.o,$(EMULATED_KERNELS) csrc/kernels/backend.c \
    tools/emulate/cpu.c)
EMULATED_FLAGS := -std=gnu11 -O1 -ffp-contract=off -MMD -MP -D_GNU_SOURCE -DPYNN_HAS_AVX_VNNI \
    -Icsrc -Icsrc/include -Itests/c

# As for the sanitizers, nothing is unrolled or forced inline, which builds many times faster.
$(EMULATED_KERNELS:%.c=$(EMULATED)/%.o): EMULATED_FLAGS += -mavx2 -mfma -mf16c -Wno-psabi \
    -DPYNN_SANITIZED -include tools/emulate/intrinsics.h

.PHONY: test-emulated run-emulated
.SECONDARY: $(EMULATED_TESTS:%.c=$(EMULATED)/%.o)

test-emulated: install
	$(MAKE) --no-print-directory --jobs $(JOBS) --output-sync run-emulated

run-emulated: $(EMULATED_TESTS:%.c=$(EMULATED)/%.run)

$(EMULATED)/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(EMULATED_FLAGS) -c $< -o $@

$(EMULATED)/%.run: $(EMULATED)/%.o $(EMULATED_OBJECTS)
	@$(CC) $^ $(EMULATED_CORE)/tests/libtest_support.a $(EMULATED_CORE)/libpynn.a -pthread -lm \
	    -o $(basename $@)
	$(basename $@)

.SECONDARY: $(EMULATED_OBJECTS)
-include $(patsubst %.c,$(EMULATED)/%.d,$(EMULATED_TESTS)) $(EMULATED_OBJECTS:.o=.d)
