# `make fuzz` runs each fuzzer for FUZZ_SECONDS under AddressSanitizer and UBSan; `make fuzz FUZZERS=text` runs one.
# They are built apart, with clang. What they have learnt, and any input that fails, stays in $(BUILD)/fuzz.

FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_SECONDS ?= 600
# Unlike GCC, clang 14 does not define __SANITIZE_ADDRESS__.
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D__SANITIZE_ADDRESS__ \
               -DARENA_ALLOCATES_SINGLY
CORPUS := $(BUILD)/corpus
LIB_FUZZED := $(BUILD)/lib/libfuzzed.a

$(LIB_FUZZED): $(call objects_of,tests/fuzz/modules.c tests/fuzz/messages.c tests/wast/script.c)

$(BUILD)/bin/%_fuzzer: $(BUILD)/obj/tests/fuzz/%_fuzzer.o $(LIB_FUZZED) $(LIB_PROTO) $(LIB_RUNTIME) $(LIB_CONFIG) \
                       $(LIB_BASE)
	$(link) -fsanitize=fuzzer $(FUZZER_LIBS) $(PROTO_LIBS) -lyaml -lm

$(BUILD)/bin/cgi_fuzzer: $(BUILD)/obj/worker/cgi.o
$(BUILD)/bin/http_fuzzer: $(LIB_DAEMON)
$(BUILD)/bin/http_fuzzer: FUZZER_LIBS := -Wl,--wrap=supervisor_submit $(DAEMON_LIBS)

$(BUILD)/bin/write-seeds: $(BUILD)/obj/tests/fuzz/seeds.o $(LIB_FUZZED) $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link)

$(CORPUS)/seeded: | $(BUILD)/bin/write-seeds
	mkdir -p $(addprefix $(@D)/,binary text compilers grpc worker settings http cgi)
	@$(BUILD)/bin/write-seeds $(@D) $(wildcard tests/cases/*.wast $(SHARED)/spec/*.wast $(SHARED)/spec/*/*.wast)
	cp -r $(@D)/binary/. $(@D)/text/. $(@D)/compilers
	cp config/tenure.yaml $(@D)/settings/sample
	sed -E 's/^( *)# ?( *[a-z_-]+[: ])/\1\2/' config/tenure.yaml > $(@D)/settings/uncommented
	printf 'memory=1.5GiB\ntimeout=1m30s\ncpu=250m\njit.tier=baseline\njit.disable=peel,sink\n' > $(@D)/settings/assignments
	printf '\0POST /a/%%2e/b?c HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nx\r\n0\r\nA: b\r\n\r\n' > $(@D)/http/chunked
	printf '\3PUT http://a/i/x HTTP/1.1\r\nHost: b\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\nx' > $(@D)/http/pipelined
	printf 'HEAD / HTTP/1.0\r\nHost: [::1]:80\r\nConnection: a\r\nX-Forwarded-For: ::1, 10.0.0.1:2\r\n\r\n' >> $(@D)/http/pipelined
	printf '\0PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0\0\0\6\1\4\0\0\0\1\203\206\204\1\1a\0\0\1\0\1\0\0\0\1x' > $(@D)/http/http2
	printf '\2Status: 201 Made\r\nLocation: /\nContent-Length: 4\nConnection: a\n\nbody' > $(@D)/cgi/sample
	touch $@

run-fuzzer/%: $(BUILD)/bin/%_fuzzer $(CORPUS)/seeded
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -artifact_prefix=$(BUILD)/$*- $(FUZZ_FLAGS) $(CORPUS)/$*

.PHONY: fuzz
fuzz:
	deploy/debian/install-packages.sh build fuzz
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS="$(FUZZ_CFLAGS)" \
	    $(addprefix run-fuzzer/,$(or $(FUZZERS),$(error FUZZERS names no fuzzer)))
