# The pool, concurrent calls and stopping, under ThreadSanitizer. Needs Clang.

THREAD_TESTS := test_pool test_concurrent_calls test_stopping

.PHONY: test-threads

# Unoptimized, it builds in less than half the time.
test-threads: export CCC_OVERRIDE_OPTIONS := \#O0
test-threads: $(VENV)/build.ready
	CC=clang $(BIN)/cmake -S csrc -B build/threads -G Ninja -DPYNN_TESTS=ON -DPYNN_SANITIZE=thread
	$(BIN)/cmake --build build/threads --parallel $(JOBS) --target $(THREAD_TESTS)
	$(BIN)/ctest --test-dir build/threads --parallel $(JOBS) --output-on-failure \
	    --tests-regex "^($(subst $() ,|,$(THREAD_TESTS)))$$"
