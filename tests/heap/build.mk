# `make test-stress` runs the scripts and guests with the collector pausing all the time and checking the heap.

STRESSED ?= tests/cases $(SUITES)

.PHONY: test-stress
test-stress: all
	$(CONFORMANCE) --set gc.stress=true --set gc.verify=true $(CONFORMANCE_FLAGS) $(STRESSED)
