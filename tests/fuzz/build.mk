# `make fuzz` runs each fuzzer for FUZZ_SECONDS of CPU time under AddressSanitizer and UBSan; `make fuzz FUZZERS=text`
# runs one. They are built apart, with clang. What they have learnt, and any input that fails, stays in $(BUILD)/fuzz.

FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_SECONDS ?= 600
# Unlike GCC, clang 14 does not define __SANITIZE_ADDRESS__.
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D__SANITIZE_ADDRESS__ \
               -DARENA_ALLOCATES_SINGLY
CORPUS := $(BUILD)/corpus
LIB_FUZZED := $(BUILD)/lib/libfuzzed.a
LONGEST_INPUT := 8192

$(LIB_FUZZED): $(call objects_of,$(addprefix tests/fuzz/,engine.c messages.c modules.c script_components.c) \
                                 $(addprefix tests/component/,script.c values.c world.c) tests/wast/script.c)

$(call objects_of,$(wildcard tests/fuzz/*.c)): | $(PROTO_HEADERS)

$(BUILD)/bin/%_fuzzer: $(BUILD)/obj/tests/fuzz/%_fuzzer.o $(BUILD)/obj/tests/fuzz/fuzzer.o $(LIB_FUZZED) $(LIB_PROTO) \
                       $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -fsanitize=fuzzer $(WRAPPED:%=-Wl,--wrap=%) $(DAEMON_LIBS) $(WORKER_LIBS)

$(patsubst %,$(BUILD)/bin/%_fuzzer,cgi component instance json): $(LIB_WORKER)
$(patsubst %,$(BUILD)/bin/%_fuzzer,http supervisor): $(LIB_DAEMON)
$(BUILD)/bin/http_fuzzer: WRAPPED := supervisor_submit
$(BUILD)/bin/supervisor_fuzzer: $(BUILD)/obj/tests/fuzz/peers.o
$(BUILD)/bin/supervisor_fuzzer: WRAPPED := spawner_prepare spawner_spawn spawner_order log_line pool_open_socket \
                                           resolver_open resolver_look_up
$(BUILD)/bin/supervisor_fuzzer: private LDFLAGS += -Wl,--export-dynamic-symbol=connect

$(BUILD)/bin/write-seeds: $(BUILD)/obj/tests/fuzz/seeds.o $(LIB_FUZZED) $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lm -lz

HAS_COMPONENT_SPEC = $(wildcard $(SHARED)/component-spec)
SEED_SCRIPTS = $(wildcard tests/cases/*.wast tests/component/converted/*.wast $(SHARED)/spec/*.wast $(SHARED)/spec/*/*.wast)

# The other fuzzers write their own seeds, or need none.
$(CORPUS)/seeded: tests/fuzz/build.mk | $(BUILD)/bin/write-seeds
	mkdir -p $(addprefix $(@D)/,binary text compilers component settings)
	$(if $(HAS_COMPONENT_SPEC),$(MAKE) component-spec)
	@$(BUILD)/bin/write-seeds $(@D) $(SEED_SCRIPTS) $(if $(HAS_COMPONENT_SPEC),$(BUILD)/component-spec/*/*.wast)
	cp -r $(@D)/binary/. $(@D)/text/. $(@D)/compilers
	cp $(addprefix tests/e2e/guests/,nested.wasm notes.wasm typed.wasm) tests/world/guests/data.wasm $(@D)/component
	cp config/tenure.yaml $(@D)/settings/sample
	sed -E 's/^( *)# ?( *[a-z_-]+[: ])/\1\2/' config/tenure.yaml > $(@D)/settings/uncommented
	printf 'memory=1.5GiB\ntimeout=1m30s\ncpu=250m\njit.tier=baseline\njit.disable=peel,sink\n' > $(@D)/settings/assignments
	touch $@

run-fuzzer/component run-fuzzer/instance: LONGEST_INPUT := 16384

run-fuzzer/%: $(BUILD)/bin/%_fuzzer $(CORPUS)/seeded
	@mkdir -p $(CORPUS)/$* && rm -f $(BUILD)/$*.stop
	FUZZ_CORPUS=$(CORPUS)/$* FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_STOP_FILE=$(BUILD)/$*.stop $< -stop_file=$(BUILD)/$*.stop \
	    -max_len=$(LONGEST_INPUT) -timeout=120 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -artifact_prefix=$(BUILD)/$*- $(FUZZ_FLAGS) $(CORPUS)/$*

.PHONY: fuzz
fuzz:
	deploy/debian/install-packages.sh build fuzz
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS="$(FUZZ_CFLAGS)" \
	    $(addprefix run-fuzzer/,$(or $(FUZZERS),$(error FUZZERS names no fuzzer)))
