# `make test-newer` builds with what newer systems have and Debian 12 lacks, and tries `vmctl disasm` there. It takes
# gcc 16 and Capstone 5 from conda-forge, and every other library from the system.

NEWER := $(abspath $(BUILD))/newer
MULTIARCH = $(ARCH)-linux-gnu
NEWER_CC = $(NEWER)/conda/bin/$(ARCH)-conda-linux-gnu-gcc --sysroot=/ -isystem $(NEWER)/conda/include \
           -idirafter /usr/include/$(MULTIARCH) -B/usr/lib/$(MULTIARCH) -Wl,-rpath-link,/usr/lib/$(MULTIARCH)

$(NEWER)/conda:
	micromamba create --quiet --yes --prefix $@ --channel conda-forge gcc_impl_linux-$(ARCH:x86_64=64)=16 libcapstone=5

.PHONY: test-newer
test-newer: | $(NEWER)/conda
	@deploy/debian/install-packages.sh build test
	@$(MAKE) $(AFTER_SET_UP) BUILD=$(BUILD)/newer ARCH=$(ARCH) CC="$(NEWER_CC)" CFLAGS=-O2 WERROR=1 \
	    LDFLAGS=-Wl,-rpath,$(NEWER)/conda/lib test-e2e PYTEST_FLAGS="-k 'disasm or each_tier_runs_kotlin'"
	strings $(NEWER)/bin/vmctl | grep -qx libcapstone.so.5
