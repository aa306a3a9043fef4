# These tests stand in for the daemon, towards the real tenure-worker.

WORKER_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/worker/*_test.c))

$(call objects_of,$(wildcard tests/worker/*.c)): | $(PROTO_HEADERS)

$(BUILD)/obj/tests/worker/driver.o tidy/tests/worker/driver.c: CPPFLAGS += -DWORKER_PATH='"$(BUILD)/bin/tenure-worker"'

$(WORKER_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/worker/driver.o $(BUILD)/obj/tests/worker/guest.o \
                             $(LIB_DAEMON) $(WORKER_ARCHIVES) | $(BUILD)/bin/tenure-worker
	$(link) $(TEST_LIBS) $(DAEMON_LIBS) $(WORKER_LIBS)
