# The component model's scripts. Tenure reads only binary components, so those in text are converted first, by a
# package from PyPI. The project's own are kept converted, so that `make test` does not need it.

COMPONENT_TEST_OBJECTS := $(call objects_of,tests/component/values.c tests/component/world.c)
COMPONENT_TOOLS := build/component-tools
CONVERT := $(COMPONENT_TOOLS)/bin/python tests/component/convert.py
COMPONENT_CONFORMANCE = $(CONFORMANCE) $(CONFORMANCE_FLAGS)

$(COMPONENT_TOOLS)/installed: tests/component/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

.PHONY: component-spec conformance-components
component-spec: $(COMPONENT_TOOLS)/installed
	rm -rf $(BUILD)/component-spec
	$(CONVERT) $(SHARED)/component-spec $(BUILD)/component-spec --left-out tests/component/left-out.txt

conformance-components: $(BUILD)/bin/tenure-wast component-spec
	$(COMPONENT_CONFORMANCE) $(BUILD)/component-spec
	$(COMPONENT_CONFORMANCE) --set gc.stress=true --set gc.verify=true $(BUILD)/component-spec

conformance: conformance-components

.PHONY: component-scripts check-component-scripts test-component-scripts
component-scripts: $(COMPONENT_TOOLS)/installed
	$(CONVERT) tests/component/scripts tests/component/converted

check-component-scripts: $(COMPONENT_TOOLS)/installed
	rm -rf $(BUILD)/component-scripts
	$(CONVERT) tests/component/scripts $(BUILD)/component-scripts
	@diff --brief --recursive $(BUILD)/component-scripts tests/component/converted || \
		{ echo "Run \`make component-scripts\`."; false; }

test-component-scripts: $(BUILD)/bin/tenure-wast
	$(COMPONENT_CONFORMANCE) tests/component/converted
	$(COMPONENT_CONFORMANCE) --set gc.stress=true --set gc.verify=true tests/component/converted

conformance: check-component-scripts
test-scripts: test-component-scripts

$(BUILD)/bin/tenure-wast: $(COMPONENT_TEST_OBJECTS) $(BUILD)/obj/tests/component/script.o
$(filter $(BUILD)/tests/component/%,$(UNIT_TESTS)): $(COMPONENT_TEST_OBJECTS) $(BUILD)/obj/tests/component/builder.o

.PHONY: bench-components
bench-components: $(BUILD)/bin/tenure-wast $(COMPONENT_TOOLS)/installed
	@$(COMPONENT_TOOLS)/bin/python -B tests/component/timing.py $<
