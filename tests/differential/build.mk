# Differential testing: random modules must do the same in every configuration, and on V8 if NODE names a Node.js.

GENERATOR_OBJECTS := $(call objects_of,$(wildcard tests/differential/generate*.c) tests/differential/generator.c)

$(BUILD)/bin/tenure-generate: $(BUILD)/obj/tests/differential/generator_main.o $(GENERATOR_OBJECTS) $(LIB_RUNTIME) \
                              $(LIB_CONFIG) $(LIB_BASE)
	$(link)
