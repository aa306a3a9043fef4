$(BUILD)/tests/proto/%_test: $(BUILD)/obj/tests/proto/%_test.o $(LIB_PROTO) $(LIB_BASE)
	$(link) -lcmocka $(PROTO_LIBS)
