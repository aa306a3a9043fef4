WRAPPED_FUNCTIONS := malloc calloc realloc mmap mprotect budget_charge word_list_grow word_list_append

$(BUILD)/tests/exec/exhaustion_test: TEST_LIBS += $(WRAPPED_FUNCTIONS:%=-Wl,--wrap=%)
