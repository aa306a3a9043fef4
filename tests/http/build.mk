$(BUILD)/tests/http/%_test: $(BUILD)/obj/tests/http/%_test.o $(LIB_DAEMON) $(LIB_PROTO) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lcmocka $(DAEMON_LIBS)

$(call objects_of,$(call sources_in,tests/http)): | $(PROTO_HEADERS)

H2SPEC = $(PEERS)/h2spec/h2spec

.PHONY: test-h2spec
test-h2spec: all
	@bench/install-peers.sh > /dev/null
	test -x $(H2SPEC) || GOBIN=$(dir $(H2SPEC)) $(GO) install github.com/summerwind/h2spec/cmd/h2spec@v2.2.1+incompatible
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/http/h2spec.py $(H2SPEC)
