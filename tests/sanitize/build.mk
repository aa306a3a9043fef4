# `make test-sanitize` runs the tests under AddressSanitizer and UBSan. SANITIZED names other targets to run instead,
# as in `make test-sanitize SANITIZED=conformance`.

SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED ?= check

.PHONY: test-sanitize
test-sanitize:
	@deploy/debian/install-packages.sh build test
	@$(MAKE) $(AFTER_SET_UP) --keep-going BUILD=$(BUILD)/sanitize CFLAGS="$(SANITIZE_CFLAGS)" $(SANITIZED)
