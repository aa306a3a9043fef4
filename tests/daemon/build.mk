$(BUILD)/tests/daemon/tls_test: DAEMON_LIBS += -lssl -lcrypto

$(BUILD)/tests/daemon/%_test: $(BUILD)/obj/tests/daemon/%_test.o $(LIB_DAEMON) $(LIB_PROTO) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lcmocka $(DAEMON_LIBS)
