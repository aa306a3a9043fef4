# What the end-to-end tests need beside the programs, and the longer runs on their harness.

ROGUE_PLUGIN := $(BUILD)/tests/e2e/rogue.so
POWER_CUT := $(BUILD)/tests/e2e/power_cut.so
SOAK_FLAGS ?=

$(ROGUE_PLUGIN): tests/e2e/rogue.c proto/worker.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $<

# A daemon starts the worker that lies beside it.
NO_BARRIER := $(BUILD)/tests/e2e/no-barrier

$(NO_BARRIER)/tenure-worker: $(call objects_of,worker/main.c tests/e2e/no_barrier.c) $(WORKER_ARCHIVES)
	$(link) -Wl,--wrap=change_log_note $(WORKER_LIBS)

$(NO_BARRIER)/tenured: $(BUILD)/bin/tenured $(NO_BARRIER)/tenure-worker
	cp $< $@

$(POWER_CUT): tests/e2e/power_cut.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $< -lsqlite3

test-e2e: $(ROGUE_PLUGIN) $(POWER_CUT) $(NO_BARRIER)/tenured

# Guests that Debian's packages cannot build, or that `make test` should not need a compiler for, are kept built beside
# their sources. `make test-guests` builds them afresh and runs the tests on those; `make guests` replaces the kept ones.
KEPT_GUESTS := $(wildcard tests/e2e/guests/*.wasm bench/guests/kotlin/*.wasm)
FRESH := $(BUILD)/guests/wasm
FRESH_GUESTS := $(addprefix $(FRESH)/,$(notdir $(KEPT_GUESTS)))
BENCH_KOTLIN := $(basename $(notdir $(filter bench/%,$(KEPT_GUESTS))))
KOTLIN_HOME = $(PEERS)/npm/node_modules/kotlin-compiler
KOTLINC = JAVA_HOME=$(PEERS)/jvm JAVA_OPTS="-Xmx2g -XX:TieredStopAtLevel=1" $(KOTLIN_HOME)/bin/kotlinc-wasm \
          -Xwasm-target=wasm-wasi -libraries $(KOTLIN_HOME)/lib/kotlin-stdlib-wasm-wasi.klib

$(FRESH)/%.wasm: tests/e2e/guests/%.c
	@mkdir -p $(@D)
	clang --target=wasm32-wasi -O2 -s $(if $(shell grep 'int main' $<),,-mexec-model=reactor) -o $@ $<

$(FRESH)/%.wasm: tests/e2e/guests/%.wat $(COMPONENT_TOOLS)/installed
	@mkdir -p $(@D)
	$(COMPONENT_TOOLS)/bin/python -c 'import sys, wasmtime; sys.stdout.buffer.write(wasmtime.wat2wasm(sys.stdin.read()))' < $< > $@

$(FRESH)/proxy.wasm: tests/e2e/guests/proxy.c tests/e2e/guests/proxy.wit
	mkdir -p $(@D)/proxy/deps && cp $(SHARED)/wit/0.2.10/* $(@D)/proxy/deps && cp $(word 2,$^) $(@D)/proxy
	clang --target=wasm32 -O2 -s -nostdlib -Wl,--no-entry -o $(@D)/proxy/core.wasm $<
	$(TOOLCHAINS) jco embed $(@D)/proxy/core.wasm --wit $(@D)/proxy -o $(@D)/proxy/embedded.wasm
	$(TOOLCHAINS) jco new $(@D)/proxy/embedded.wasm -o $@

define compile_kotlin
	$(KOTLINC) -opt-in=kotlin.wasm.ExperimentalWasmInterop $< -ir-output-dir $(@D)/$* -ir-output-name $*
	$(KOTLINC) -Xir-produce-js -Xir-dce -Xinclude=$(abspath $(@D))/$*/$*.klib -ir-output-dir $(@D)/$*/out -ir-output-name $*
	mv $(@D)/$*/out/$*.wasm $@
endef

$(FRESH)/%.wasm: tests/e2e/guests/%.kt
	$(compile_kotlin)

$(BENCH_KOTLIN:%=$(FRESH)/%.wasm) &: $(BENCH_KOTLIN:%=bench/guests/kotlin/%.kt) $(KOTLIN_SHARED)
	@mkdir -p $(FRESH)
	bench/guests/build-kotlin.sh $(PEERS) $(BUILD)/guests $(BENCH_KOTLIN)

.PHONY: guests test-guests fresh-guests
fresh-guests: toolchains
	@$(MAKE) $(AFTER_SET_UP) $(FRESH_GUESTS)

guests: fresh-guests
	$(foreach kept,$(KEPT_GUESTS),install -m 644 $(FRESH)/$(notdir $(kept)) $(kept) &&) true

test-guests: fresh-guests all test-toolchains
	TENURE_FRESH_GUESTS="$(abspath $(FRESH))" $(PYTEST) $(or $(shell grep -l built_guest tests/e2e/test_*.py),$(error No test uses a built guest))

include tests/e2e/toolchains/build.mk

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

tidy/tests/e2e/guests/%: CPPFLAGS += --target=wasm32-wasi
