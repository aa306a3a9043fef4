$(BUILD)/tests/client/%_test: $(BUILD)/obj/tests/client/%_test.o $(LIB_VMCTL) $(CLIENT_ARCHIVES)
	$(link) -lcmocka $(VMCTL_LIBS)

$(BUILD)/tests/client/library_test: | $(BUILD)/bin/tenured $(BUILD)/bin/tenure-worker
