# tenure-wast, the project's own scripts, and the suites and guests in $(SHARED).

SHARED ?= ../shared
# The specification's suite must be there; the others run if they are.
SUITES = $(SHARED)/spec $(wildcard $(SHARED)/cases $(SHARED)/guests)
WAST_OBJECTS := $(call objects_of,$(addprefix tests/wast/,script.c expect.c linking.c runner.c) tests/support/group.c)
CONFORMANCE := $(PYTHON) tests/wast/conformance.py --bin $(BUILD)/bin

$(BUILD)/bin/tenure-wast: $(BUILD)/obj/tests/wast/main.o $(WAST_OBJECTS) $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lyaml -lm -lz

$(BUILD)/tests/wast/runner_test: $(WAST_OBJECTS)

.PHONY: test-scripts conformance
test-scripts: $(BUILD)/bin/tenure-wast
	$(CONFORMANCE) $(CONFORMANCE_FLAGS) tests/cases

conformance: all
	$(CONFORMANCE) $(CONFORMANCE_FLAGS) $(SUITES)

PROGRAMS += $(BUILD)/bin/tenure-wast
CHECKS += test-scripts
