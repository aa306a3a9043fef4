# The component model's scripts. Tenure reads only binary components, so those in text are converted first, by a
# package from PyPI. The project's own are kept converted, so that `make test` does not need it.

COMPONENT_TOOLS := build/component-tools
CONVERT := $(COMPONENT_TOOLS)/bin/python tests/component/convert.py
COMPONENT_CONFORMANCE = $(CONFORMANCE) $(CONFORMANCE_FLAGS)

$(COMPONENT_TOOLS)/installed: tests/component/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

.PHONY: conformance-components
conformance-components: $(BUILD)/bin/tenure-wast $(COMPONENT_TOOLS)/installed
	rm -rf $(BUILD)/component-spec
	$(CONVERT) $(SHARED)/component-spec $(BUILD)/component-spec --left-out tests/component/left-out.txt
	$(COMPONENT_CONFORMANCE) $(BUILD)/component-spec
	$(COMPONENT_CONFORMANCE) --set gc.stress=true --set gc.verify=true $(BUILD)/component-spec

conformance: conformance-components
