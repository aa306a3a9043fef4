# `make test-aarch64` cross-builds Tenure and runs its tests under qemu-user. `make test-aarch64-quick` runs only the
# tests of generated code and the project's own scripts, and `make test-aarch64-service` only those of components,
# suspended calls and saved instances. qemu cannot apply the sandbox, so these switch it off.
# `make test-aarch64-system` boots a kernel with 16 KiB pages instead, and runs tests there with the sandbox on.

AARCH64_BUILD := $(BUILD)/aarch64
AARCH64_ROOT := $(abspath $(AARCH64_BUILD))/sysroot
AARCH64_CC ?= aarch64-linux-gnu-gcc
AARCH64_MAKE = $(MAKE) $(AFTER_SET_UP) BUILD=$(AARCH64_BUILD) CC="$(AARCH64_CC) --sysroot=$(AARCH64_ROOT)" \
               AR=aarch64-linux-gnu-ar EMULATED=1

$(AARCH64_ROOT)/complete:
	tests/aarch64/fetch.sh libraries $(@D) && touch $@

$(AARCH64_BUILD)/kernel/complete:
	tests/aarch64/fetch.sh kernel $(@D) && touch $@

# These run this machine's clients against the emulated daemon.
EMULATED_E2E := components typed_calls wasi_components wasi_http durable_model

.PHONY: test-aarch64 test-aarch64-quick test-aarch64-service test-aarch64-system aarch64-set-up
.PHONY: emulated-quick emulated-service emulated-all emulated-system
aarch64-set-up:
	@deploy/debian/install-packages.sh build aarch64
	@$(MAKE) --no-print-directory --silent $(AARCH64_ROOT)/complete

test-aarch64 test-aarch64-quick test-aarch64-service: export QEMU_LD_PREFIX := $(AARCH64_ROOT)
test-aarch64-quick: aarch64-set-up
	+@$(AARCH64_MAKE) emulated-quick
test-aarch64-service: aarch64-set-up all
	+@$(AARCH64_MAKE) emulated-service
	PYTHONPATH=tests/e2e $(PYTEST) -p conftest tests/aarch64/test_moving.py
	TENURE_UNSAFE_NO_SANDBOX=1 TENURE_DAEMON="qemu-aarch64 $(abspath $(AARCH64_BUILD))/bin/tenured" \
	    $(PYTEST) $(EMULATED_E2E:%=tests/e2e/test_%.py) -k 'not (power_cut or without_the_barrier)'
test-aarch64: test-aarch64-service
	+@$(AARCH64_MAKE) emulated-all
test-aarch64-system: aarch64-set-up $(AARCH64_BUILD)/kernel/complete
	@deploy/debian/install-packages.sh aarch64-system
	+@$(AARCH64_MAKE) emulated-system

ifdef EMULATED
EMULATION := $(BUILD)/obj/tests/aarch64/emulation.o
unit_tests_of = $(filter $(addsuffix /%,$(addprefix $(BUILD)/tests/,$(1))),$(UNIT_TESTS))
QUICK_TESTS := $(call unit_tests_of,arch barrier codegen jit native)
LONGER_TESTS := $(call unit_tests_of,exec heap)
SERVICE_TESTS := $(call unit_tests_of,component snapshot) $(addprefix $(BUILD)/tests/worker/,scheduling_test stdio_test)
SYSTEM_TESTS := $(addprefix $(BUILD)/tests/,$(addsuffix _test,arch/control jit/code_space native/api worker/sandbox))
EMULATED_PROGRAMS := $(addprefix $(BUILD)/bin/,tenure-wast tenure-transcript tenured tenure-worker vmctl)
EMULATED_CONFORMANCE = TENURE_UNSAFE_NO_SANDBOX=1 $(CONFORMANCE) --wrapper qemu-aarch64 --timeout 1800 $(CONFORMANCE_FLAGS)

$(UNIT_TESTS) $(EMULATED_PROGRAMS): $(EMULATION)
$(UNIT_TESTS) $(EMULATED_PROGRAMS): private LDFLAGS += -Wl,--wrap=posix_spawn,--wrap=posix_spawnp,--wrap=__clear_cache,--wrap=madvise

emulated-quick: $(QUICK_TESTS) $(BUILD)/bin/tenure-wast
	RUNNER=qemu-aarch64 tests/run-unit.sh $(QUICK_TESTS)
	$(EMULATED_CONFORMANCE) tests/cases tests/component/converted

emulated-service: $(SERVICE_TESTS) $(EMULATED_PROGRAMS) component-spec
	TENURE_UNSAFE_NO_SANDBOX=1 RUNNER=qemu-aarch64 tests/run-unit.sh $(SERVICE_TESTS)
	$(EMULATED_CONFORMANCE) $(BUILD)/component-spec
	$(PYTHON) tests/differential/compare.py $(WITH_WASMTIME) --components --wrapper qemu-aarch64 --timeout 1800

emulated-all: emulated-quick $(LONGER_TESTS) $(EMULATED_PROGRAMS)
	RUNNER=qemu-aarch64 tests/run-unit.sh $(LONGER_TESTS)
	tests/aarch64/sandbox_refusal.sh $(BUILD)/bin
	$(EMULATED_CONFORMANCE) $(SUITES)
	$(EMULATED_CONFORMANCE) --set gc.stress=true --set gc.verify=true $(SHARED)/guests

emulated-system: $(SYSTEM_TESTS) $(EMULATED_PROGRAMS)
	tests/aarch64/system.sh $(BUILD)/sysroot $(BUILD)/kernel $(SHARED)/guests $^ tests/cases
endif
