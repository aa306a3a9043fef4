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
