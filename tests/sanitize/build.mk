# `make test-sanitize` runs the tests under AddressSanitizer and UBSan. SANITIZED names other targets to run instead,
# as in `make test-sanitize SANITIZED=conformance`.

SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED ?= check

.PHONY: test-sanitize
test-sanitize:
	@deploy/debian/install-packages.sh build test
	@$(MAKE) $(AFTER_SET_UP) --keep-going BUILD=$(BUILD)/sanitize CFLAGS="$(SANITIZE_CFLAGS)" \
	    $(or $(SANITIZED),$(error SANITIZED names no target))

# `make test-threads` runs the collector's tests, and the JIT's test of threads, under ThreadSanitizer. It cannot see
# into generated code, nor does it model fences, which GCC would warn of.
THREAD_TESTS := $(patsubst %.c,$(BUILD)/threads/%,$(wildcard tests/heap/*_test.c) tests/barrier/barrier_test.c \
                tests/jit/threads_test.c)

.PHONY: test-threads
test-threads:
	@$(MAKE) BUILD=$(BUILD)/threads CFLAGS="-O1 -g -fsanitize=thread -Wno-tsan" $(THREAD_TESTS)
	@TSAN_OPTIONS=halt_on_error=1 RUNNER="setarch --addr-no-randomize" tests/run-unit.sh $(THREAD_TESTS)
