# `make test-debian-12` and `make test-debian-13` try what a new user would, in a fresh clone on a bare system of that
# release: the demo, the tests, and building and installing the package. They need root.

DEBIAN_12 := bookworm
DEBIAN_13 := trixie
DEBIAN_ROOTS ?= $(BUILD)/debian

.PHONY: test-debian-12 test-debian-13
test-debian-12 test-debian-13: test-debian-%:
	@deploy/debian/install-packages.sh debian
	rm -rf $(DEBIAN_ROOTS)/$*
	tests/debian/bare.sh $(DEBIAN_$*) $(DEBIAN_ROOTS)/$* tests/debian/first_steps.sh
