# WASI_TESTSUITE is a checkout of WebAssembly/wasi-testsuite, at its branch prod/testsuite-base.

.PHONY: wasi-testsuite
wasi-testsuite: all
	TENURE_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/e2e/wasi_testsuite.py \
	    $(or $(WASI_TESTSUITE),$(error Set WASI_TESTSUITE to the folder of wasi-testsuite))
