$(BUILD)/tests/native/loading_test: $(PLUGIN_API) | $(EXAMPLE_PLUGIN)
$(BUILD)/tests/native/loading_test: TEST_LIBS += $(PLUGIN_LDFLAGS)
$(BUILD)/obj/tests/native/loading_test.o tidy/tests/native/loading_test.c: CPPFLAGS += -DEXAMPLE_PLUGIN='"$(EXAMPLE_PLUGIN)"'

test-e2e: $(EXAMPLE_PLUGIN)
