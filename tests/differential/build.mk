# Differential testing: random modules must do the same in every configuration, and on V8 if NODE names a Node.js.

GENERATOR_OBJECTS := $(call objects_of,$(wildcard tests/differential/generate*.c) tests/differential/generator.c)

$(BUILD)/bin/tenure-generate: $(BUILD)/obj/tests/differential/generator_main.o $(GENERATOR_OBJECTS) $(LIB_RUNTIME) \
                              $(LIB_CONFIG) $(LIB_BASE)
	$(link)

$(BUILD)/bin/tenure-transcript: $(call objects_of,tests/differential/transcript.c tests/support/group.c) $(LIB_RUNTIME) \
                                $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lm

MODULES ?= 1000

.PHONY: test-differential
test-differential: $(BUILD)/bin/tenure-generate $(BUILD)/bin/tenure-transcript
	$(PYTHON) tests/differential/compare.py --bin $(BUILD)/bin --count $(MODULES) $(if $(NODE),--node $(NODE)) \
	    $(DIFFERENTIAL_FLAGS)

CHECKS += test-differential

# The same beside Wasmtime, for modules and for components; and the verdicts of validation beside those of wasm-tools.

# The release whose validator is in the pinned Wasmtime.
WASM_TOOLS_VERSION := 1.254.0
WASM_TOOLS = $(PEERS)/wasm-tools/bin/wasm-tools
WITH_WASMTIME = --bin $(BUILD)/bin --count $(MODULES) --wasmtime $(COMPONENT_TOOLS)/bin/python $(DIFFERENTIAL_FLAGS)
VERDICTS = $(PYTHON) tests/differential/verdicts.py $(WITH_WASMTIME) --wasm-tools $(WASM_TOOLS) --keep $(BUILD)/verdicts

$(BUILD)/bin/tenure-verdict: $(BUILD)/obj/tests/differential/verdict.o $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lm

$(WASM_TOOLS):
	cargo install --quiet --locked --no-default-features --features wast,print --version $(WASM_TOOLS_VERSION) \
	    --root $(PEERS)/wasm-tools wasm-tools

.PHONY: test-wasmtime test-wasmtime-modules test-wasmtime-components test-verdicts
test-wasmtime: test-wasmtime-modules test-wasmtime-components

test-wasmtime-modules: $(BUILD)/bin/tenure-generate $(BUILD)/bin/tenure-transcript $(COMPONENT_TOOLS)/installed
	$(PYTHON) tests/differential/compare.py $(WITH_WASMTIME) --engine wasmtime

test-wasmtime-components: $(BUILD)/bin/tenure-transcript $(COMPONENT_TOOLS)/installed
	$(PYTHON) tests/differential/compare.py $(WITH_WASMTIME) --components

test-verdicts: $(BUILD)/bin/tenure-generate $(BUILD)/bin/tenure-verdict $(COMPONENT_TOOLS)/installed $(WASM_TOOLS) \
               $(BUILD)/corpus/seeded
	$(VERDICTS) $(BUILD)/corpus/binary
	$(VERDICTS) $(BUILD)/corpus/component --components
