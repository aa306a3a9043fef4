# These tests stand in for the daemon, and are their own worker template.

WORKER_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/worker/*_test.c))

$(call objects_of,$(wildcard tests/worker/*.c)): | $(PROTO_HEADERS)

$(WORKER_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/worker/driver.o $(BUILD)/obj/tests/worker/guest.o \
                             $(DAEMON_ARCHIVES)
	$(link) $(TEST_LIBS) $(DAEMON_LIBS)
