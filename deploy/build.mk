# `make install` (PREFIX, SYSCONFDIR, SCOPE, DESTDIR), `make uninstall`, `make deb` and `make demo`.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
SCOPE ?= $(if $(filter $(HOME) $(HOME)/%,$(PREFIX)),user,system)
VERSION := $(shell sed -n 's/^\#define TENURE_VERSION "\(.*\)"/\1/p' config/version.h)

# Everything that goes under PREFIX is gathered here first.
STAGE := $(BUILD)/stage
CONFIG_FILE = $(DESTDIR)$(SYSCONFDIR)/tenure/tenure.yaml
EXAMPLES := $(wildcard $(foreach kind,c go js kt py rs wat wit,$(addsuffix .$(kind),examples/* examples/*/* examples/*/*/*)))
PUBLIC_PROTOS := $(wildcard proto/tenure/v1/*.proto)

# A user's daemon has that user's own socket, and keeps its state under PREFIX.
ifeq ($(SCOPE),user)
STATEDIR = $(PREFIX)/state/tenure
SOCKET := $$XDG_RUNTIME_DIR/tenure/tenure.sock
CONFIG_EDITS = /^listen:/d; s|^state_dir: .*|state_dir: $(STATEDIR)|
else ifeq ($(SCOPE),system)
STATEDIR := /var/lib/tenure
SOCKET := /run/tenure/tenure.sock
else
$(error SCOPE is user or system, not "$(SCOPE)")
endif

fill_in = sed -e 's|@VERSION@|$(VERSION)|g; s|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
              -e 's|@DOCDIR@|$(PREFIX)/share/doc/tenure|g; s|@STATEDIR@|$(STATEDIR)|g; s|@SOCKET@|$(SOCKET)|g'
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
	install -D -m 644 -t $(STAGE)/share/doc/tenure README.md CHANGELOG.md docs/*.md
	sed -Ez -i -f deploy/relink.sed $(STAGE)/share/doc/tenure/*.md
	install -D -m 644 -t $(STAGE)/share/tenure/monitoring deploy/monitoring/dashboard.json deploy/monitoring/alerts.yaml
	install -D -m 644 -t $(STAGE)/share/tenure/examples examples/demo/*.wat
	for file in $(EXAMPLES); do install -D -m 644 $$file $(STAGE)/share/tenure/$$file || exit; done
	sed 's|^sdk=.*|sdk="$(PREFIX)/share/tenure/kotlin"|' sdk/kotlin/tenure-kotlin | \
	    install /dev/stdin $(STAGE)/bin/tenure-kotlin
	install -D -m 644 -t $(STAGE)/share/tenure/kotlin sdk/kotlin/imports.wit sdk/kotlin/preview1.wat
	install -D -m 644 -t $(STAGE)/share/tenure/kotlin/src sdk/kotlin/src/*.kt
	$(fill_in) deploy/tenure.pc | $(call put,lib/pkgconfig/tenure.pc)
ifeq ($(SCOPE),user)
	$(fill_in) systemd/user.service | $(call put,share/systemd/user/tenure.service)
else
	$(fill_in) systemd/tenure.service | $(call put,lib/systemd/system/tenure.service)
	$(fill_in) systemd/tenure.socket | $(call put,lib/systemd/system/tenure.socket)
	$(fill_in) systemd/sysusers.conf | $(call put,lib/sysusers.d/tenure.conf)
endif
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
	test -e "$(CONFIG_FILE)" || sed '$(CONFIG_EDITS)' config/tenure.yaml | install -D -m 644 /dev/stdin "$(CONFIG_FILE)"
	$(if $(filter user,$(SCOPE)),mkdir -p "$(DESTDIR)$(dir $(STATEDIR))")
	rm -rf $(STAGE)

uninstall: stage
	find $(STAGE) -type f -printf '$(DESTDIR)$(PREFIX)/%P\0' | xargs -0 rm -f
	rm -rf $(STAGE)

deb:
	@deploy/debian/install-packages.sh build deb
	rm -rf $(BUILD)/deb
	@$(MAKE) $(AFTER_SET_UP) install PREFIX=/usr SYSCONFDIR=/etc SCOPE=system DESTDIR=$(BUILD)/deb/debian/tenure
	deploy/debian/package.sh $(BUILD)/deb $(VERSION) $(BUILD)

demo:
	@deploy/debian/install-packages.sh build demo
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

# The last release, from git's history, for the test of compatibility.
RELEASED := $(BUILD)/0.1.1
RELEASED_COMMIT := 00dba7d

$(RELEASED)/built:
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive --output=$(@D)/source.tar $(RELEASED_COMMIT) && tar -xf $(@D)/source.tar -C $(@D)/source
	$(MAKE) -C $(@D)/source install BUILD=build CFLAGS=-O0 WARNINGS=-w PREFIX=$(abspath $(@D))/installed
	touch $@

# These run again on PostgreSQL.
TESTS_OF_STATE := state access http_routes versions buckets variables durable durable_model

# Tries the package, the monitoring, the fleet and the example clients with the real programs that they are for, and
# the daemon with the last release's state and clients.
# kube-apiserver, kubectl and etcd are not in Debian 12; their test is skipped unless they are on PATH.
.PHONY: test-deploy
test-deploy:
	@deploy/debian/install-packages.sh build test deploy
	@$(MAKE) $(AFTER_SET_UP) all $(ROGUE_PLUGIN) $(POWER_CUT) $(NO_EPOCH_CHECK)/tenured $(RELEASED)/built
	$(PYTEST) tests/e2e/deploy
	TENURE_STORE=postgres $(PYTEST) $(TESTS_OF_STATE:%=tests/e2e/test_%.py) -k 'not (twice and not baseline)'

# What a fleet costs its database.
.PHONY: bench-fleet
bench-fleet: all
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/e2e/fleet_costs.py
