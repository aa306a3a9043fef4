# `make test-newer` builds with what newer systems have and Debian 12 lacks, and runs the tests that this can affect.
# It takes gcc 16, Capstone 5 and nghttp2 1.68 from conda-forge. Other libraries are the system's, but for gcc's zlib.

NEWER := $(abspath $(BUILD))/newer
MULTIARCH = $(ARCH)-linux-gnu
NEWER_CC = $(NEWER)/conda/bin/$(ARCH)-conda-linux-gnu-gcc --sysroot=/ -isystem $(NEWER)/conda/include \
           -idirafter /usr/include/$(MULTIARCH) -B/usr/lib/$(MULTIARCH) -Wl,-rpath-link,/usr/lib/$(MULTIARCH)

# nghttp2 comes alone, since the OpenSSL that its package asks for would hide the system's.
$(NEWER)/installed: tests/newer/build.mk
	rm -rf $(NEWER)
	micromamba create --quiet --yes --prefix $(NEWER)/conda --channel conda-forge \
	    gcc_impl_linux-$(ARCH:x86_64=64)=16 libcapstone=5
	micromamba install --quiet --yes --prefix $(NEWER)/conda --channel conda-forge --no-deps libnghttp2=1.68
	touch $@

.PHONY: test-newer
test-newer: $(NEWER)/installed
	@deploy/debian/install-packages.sh build test
	@$(MAKE) $(AFTER_SET_UP) BUILD=$(BUILD)/newer ARCH=$(ARCH) CC="$(NEWER_CC)" CFLAGS=-O2 WERROR=1 \
	    LDFLAGS=-Wl,-rpath,$(NEWER)/conda/lib test-e2e \
	    PYTEST_FLAGS="-k 'disasm or each_tier_runs_kotlin or test_protocol'"
	strings $(NEWER)/bin/vmctl | grep -qx libcapstone.so.5
	ldd $(NEWER)/bin/tenured | grep -q $(NEWER)/conda/lib/libnghttp2
