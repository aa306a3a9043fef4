# The interfaces that components import.

$(BUILD)/tests/world/print_world: $(BUILD)/obj/tests/world/print_world.o $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lyaml -lm

.PHONY: conformance-wit
conformance-wit: $(BUILD)/tests/world/print_world
	$(PYTHON) tests/world/signatures.py $< $(SHARED)/wit

conformance: conformance-wit
