# `make lint` checks the whole tree, and `make lint FILES="config daemon/main.c"` those files and folders.

FILES := .ci $(filter-out build/ $(BUILD)/,$(wildcard */))
linted = $(sort $(patsubst ./%,%,$(shell find $(FILES) -type f \( $(1) \))))
run_on = $(if $(2),$(1) $(2))

LINTED_C := $(call linted,-name '*.[ch]')
LINTED_PYTHON := $(call linted,-name '*.py')
LINTED_SHELL := $(call linted,-name '*.sh' -o -name '*.bash' -o -path .ci/run -o -path 'deploy/debian/p*' -perm -u+x)
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c,$(LINTED_C)))
LINT_STEPS := lint-format lint-layers lint-shell lint-python lint-tidy

.PHONY: lint $(LINT_STEPS) $(TIDY_TARGETS)
lint: $(LINT_STEPS)
	@$(if $(LINTED_C)$(LINTED_PYTHON)$(LINTED_SHELL),,$(error Nothing to lint in "$(FILES)"))
	@echo "lint: clean"

.PHONY: test-lint
test-lint:
	$(PYTEST) tests/lint

# The worker's tests link the daemon too, and all of the engine's link the tests' support.
.PHONY: check-symbols
check-symbols: $(LIB_TEST_SUPPORT) $(LIB_DAEMON) $(WORKER_ARCHIVES) $(LIB_VMCTL) $(CLIENT_ARCHIVES)
	@tests/lint/symbols.sh $(LIB_TEST_SUPPORT) $(LIB_DAEMON) $(WORKER_ARCHIVES)
	@tests/lint/symbols.sh $(LIB_VMCTL) $(CLIENT_ARCHIVES)

CHECKS += test-lint check-symbols

lint-format:
	@$(call run_on,clang-format --dry-run --Werror,$(LINTED_C))

lint-layers:
	@$(PYTHON) tests/lint/layers.py $(FILES)

lint-shell:
	@$(call run_on,shellcheck,$(LINTED_SHELL))

lint-python:
	@$(call run_on,ruff check --quiet,$(LINTED_PYTHON))
	@$(call run_on,ruff format --quiet --check,$(LINTED_PYTHON))
	@$(call run_on,mypy --no-error-summary,$(filter-out tests/%,$(LINTED_PYTHON)))

lint-tidy: $(TIDY_TARGETS)

# A file that needs flags of its own gets them with `tidy/PATH: CPPFLAGS += ...`.
tidy/arch/aarch64/%: CPPFLAGS += --target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include

$(TIDY_TARGETS): tidy/%: generated
	@clang-tidy --quiet $* -- $(LANGUAGE) $(CPPFLAGS) -fno-caret-diagnostics
