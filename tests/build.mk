# tests/FOLDER/NAME_test.c is a cmocka program. Other C files in tests/support/ are linked into those that use them.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(call sources_in,tests)))
LIB_TEST_SUPPORT := $(BUILD)/lib/libtestsupport.a
PYTEST = TENURE_BUILD="$(abspath $(BUILD))" $(PYTHON) -m pytest --quiet $(PYTEST_FLAGS)
TEST_LIBS := -lcmocka -lyaml -lcapstone -lm -lz

$(LIB_TEST_SUPPORT): $(call objects_of,$(call sources_in,tests/support))

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.o $(LIB_TEST_SUPPORT) $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) $(TEST_LIBS)

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@tests/run-unit.sh $^

.PHONY: test-e2e
test-e2e: all
	$(PYTEST) tests/e2e

CHECKS += test-unit test-e2e
