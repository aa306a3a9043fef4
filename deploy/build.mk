# `make install` (PREFIX, SYSCONFDIR, DESTDIR), `make uninstall`, `make deb` and `make demo`.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
VERSION := $(shell sed -n 's/^\#define TENURE_VERSION "\(.*\)"/\1/p' config/version.h)

# Everything that goes under PREFIX is gathered here first.
STAGE := $(BUILD)/stage
CONFIG_FILE = $(DESTDIR)$(SYSCONFDIR)/tenure/tenure.yaml
PUBLIC_PROTOS := $(wildcard proto/tenure/v1/*.proto)

fill_in = sed -e 's|@VERSION@|$(VERSION)|g; s|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
              -e 's|@DOCDIR@|$(PREFIX)/share/doc/tenure|g'
put = install -D -m 644 /dev/stdin $(STAGE)/$(1)

# So that `sudo make install` has nothing left to build.
all: $(PUBLIC_LIBRARY) $(REFERENCE)

.PHONY: stage install uninstall deb demo
stage: $(BUILD)/bin/tenured $(BUILD)/bin/vmctl $(PUBLIC_LIBRARY) $(REFERENCE)
	rm -rf $(STAGE)
	install -D -t $(STAGE)/bin $(BUILD)/bin/tenured $(BUILD)/bin/tenure-worker $(BUILD)/bin/vmctl
	install -D -m 644 -t $(STAGE)/lib $(PUBLIC_LIBRARY)
	install -D -m 644 -t $(STAGE)/include/tenure client/tenure/client.h runtime/native/tenure/native.h
	install -D -m 644 -t $(STAGE)/include/tenure/v1 $(PUBLIC_PROTOS) $(PUBLIC_PROTOS:%.proto=$(BUILD)/gen/%.pb-c.h)
	install -D -m 644 -t $(STAGE)/share/doc/tenure CHANGELOG.md docs/*.md
	install -D -m 644 -t $(STAGE)/share/tenure/monitoring deploy/monitoring/dashboard.json deploy/monitoring/alerts.yaml
	install -D -m 644 -t $(STAGE)/share/tenure/examples examples/demo/*.wat
	sed 's|^sdk=.*|sdk="$(PREFIX)/share/tenure/kotlin"|' sdk/kotlin/tenure-kotlin | \
	    install /dev/stdin $(STAGE)/bin/tenure-kotlin
	install -D -m 644 -t $(STAGE)/share/tenure/kotlin sdk/kotlin/imports.wit sdk/kotlin/preview1.wat
	install -D -m 644 -t $(STAGE)/share/tenure/kotlin/src sdk/kotlin/src/*.kt
	$(fill_in) deploy/tenure.pc | $(call put,lib/pkgconfig/tenure.pc)
	$(fill_in) systemd/tenure.service | $(call put,lib/systemd/system/tenure.service)
	$(fill_in) systemd/tenure.socket | $(call put,lib/systemd/system/tenure.socket)
	$(fill_in) systemd/sysusers.conf | $(call put,lib/sysusers.d/tenure.conf)
	$(fill_in) deploy/man/tenured.8 | $(call put,share/man/man8/tenured.8)
	$(REFERENCE) cli man | $(fill_in) -e '/@cli@/r /dev/stdin' deploy/man/vmctl.1 | $(call put,share/man/man1/vmctl.1)
	$(REFERENCE) settings man | $(fill_in) -e '/@settings@/r /dev/stdin' deploy/man/tenure.yaml.5 | \
	    $(call put,share/man/man5/tenure.yaml.5)
	$(BUILD)/bin/vmctl completion bash | $(call put,share/bash-completion/completions/vmctl)
	$(BUILD)/bin/vmctl completion zsh | $(call put,share/zsh/site-functions/_vmctl)
	$(BUILD)/bin/vmctl completion fish | $(call put,share/fish/vendor_completions.d/vmctl.fish)

# A configuration that is already there is kept, by both. The stage goes, or `sudo make install` would leave root's files.
install: stage
	find $(STAGE) -type f -printf '%m %P\n' | while read -r mode file; do \
	    install -D -m "$$mode" "$(STAGE)/$$file" "$(DESTDIR)$(PREFIX)/$$file" || exit; \
	done
	test -e "$(CONFIG_FILE)" || install -D -m 644 config/tenure.yaml "$(CONFIG_FILE)"
	rm -rf $(STAGE)

uninstall: stage
	find $(STAGE) -type f -printf '$(DESTDIR)$(PREFIX)/%P\0' | xargs -0 rm -f
	rm -rf $(STAGE)

deb:
	@deploy/debian/install-packages.sh build deb
	rm -rf $(BUILD)/deb
	@$(MAKE) $(AFTER_SET_UP) install PREFIX=/usr SYSCONFDIR=/etc DESTDIR=$(BUILD)/deb/debian/tenure
	deploy/debian/package.sh $(BUILD)/deb $(VERSION) $(BUILD)

demo:
	@deploy/debian/install-packages.sh build
	@echo "Building."
	@$(MAKE) $(AFTER_SET_UP) all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" examples/demo/demo.sh

# A daemon whose worker skips the epoch check.
NO_EPOCH_CHECK := $(BUILD)/tests/e2e/no-epoch-check

$(call objects_of,tests/e2e/deploy/no_epoch_check.c): | $(PROTO_HEADERS)

$(NO_EPOCH_CHECK)/tenure-worker: $(call objects_of,worker/main.c tests/e2e/deploy/no_epoch_check.c) $(WORKER_ARCHIVES)
	$(link) -Wl,--wrap=epoch_confirm $(WORKER_LIBS)

$(NO_EPOCH_CHECK)/tenured: $(BUILD)/bin/tenured $(NO_EPOCH_CHECK)/tenure-worker
	cp $< $@

# These run again on PostgreSQL.
TESTS_OF_STATE := state access http_routes versions buckets variables durable durable_model

# Tries the package, the monitoring, the fleet and the example clients with the real programs that they are for.
# kube-apiserver, kubectl and etcd are not in Debian 12; their test is skipped unless they are on PATH.
.PHONY: test-deploy
test-deploy:
	@deploy/debian/install-packages.sh build test deploy
	@$(MAKE) $(AFTER_SET_UP) all $(ROGUE_PLUGIN) $(POWER_CUT) $(NO_EPOCH_CHECK)/tenured
	$(PYTEST) tests/e2e/deploy
	TENURE_STORE=postgres $(PYTEST) $(TESTS_OF_STATE:%=tests/e2e/test_%.py) -k 'not (twice and not baseline)'

# What a fleet costs its database.
.PHONY: bench-fleet
bench-fleet: all
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/e2e/fleet_costs.py
