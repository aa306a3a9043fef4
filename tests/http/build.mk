$(BUILD)/tests/http/%_test: $(BUILD)/obj/tests/http/%_test.o $(LIB_DAEMON) $(LIB_PROTO) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lcmocka $(DAEMON_LIBS)

$(call objects_of,$(call sources_in,tests/http)): | $(PROTO_HEADERS)
