# What the end-to-end tests need beside the programs, and the longer runs on their harness.

ROGUE_PLUGIN := $(BUILD)/tests/e2e/rogue.so
SOAK_FLAGS ?=

$(ROGUE_PLUGIN): tests/e2e/rogue.c proto/worker.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $<

test-e2e: $(ROGUE_PLUGIN)

.PHONY: soak
soak: all
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/e2e/soak.py $(SOAK_FLAGS)

.PHONY: bench-latency
bench-latency: all
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/e2e/latency.py $(BENCH_FLAGS)

# The limits that take gigabytes or minutes to reach. The cap on data is for the daemon: workers set their own.
.PHONY: test-limits
test-limits:
	@ulimit -S -d $$((8 << 20)) && timeout 1200 $(MAKE) --no-print-directory test-e2e \
	    PYTEST_FLAGS="-m heavy $(PYTEST_FLAGS)"
