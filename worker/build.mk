# tenure-worker: the engine in its sandbox.

LIB_WORKER := $(BUILD)/lib/libworker.a
WORKER_ARCHIVES := $(LIB_WORKER) $(LIB_PROTO) $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
WORKER_LIBS := -lseccomp -ljansson -lresolv -lyaml -lm $(PROTO_LIBS)

$(LIB_WORKER): $(call objects_of,$(filter-out %/main.c,$(call sources_in,worker)))

$(call objects_of,$(call sources_in,worker)): | $(PROTO_HEADERS)

# With `-z now` the template binds every symbol once, for all of its workers.
$(BUILD)/bin/tenure-worker: $(BUILD)/obj/worker/main.o $(PLUGIN_API) $(WORKER_ARCHIVES)
	$(link) -Wl,-z,now $(PLUGIN_LDFLAGS) $(WORKER_LIBS)
