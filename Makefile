# Each folder's build.mk adds its libraries to the build, its programs to PROGRAMS and its checks to CHECKS.

BUILD ?= build
ARCH ?= $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
# WERROR=1 makes warnings errors, as in CI. It is not the default, since a newer compiler may find new ones.
# Rows of tables leave out the columns that are zero.
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror) -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
            -Wold-style-definition -Wformat=2 -Wundef -Wvla -Wno-missing-field-initializers
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/gen

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
link = mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) \
       -Wl,--start-group $(filter %.a,$^) -Wl,--end-group -Wl,--as-needed

LIB_BASE := $(BUILD)/lib/libbase.a
LIB_CONFIG := $(BUILD)/lib/libconfig.a
LIB_RUNTIME := $(BUILD)/lib/libruntime.a

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

$(LIB_BASE): $(call objects_of,$(call sources_in,base))
$(LIB_CONFIG): $(call objects_of,$(call sources_in,config))
$(LIB_RUNTIME): $(call objects_of,$(wildcard arch/*.c) $(call sources_in,arch/$(ARCH) runtime))

include $(addsuffix /build.mk,runtime/native proto client worker daemon bench)
include $(wildcard tests/build.mk tests/*/build.mk deploy/build.mk)

# What the targets that install packages go on with. A new make finds the compiler that they may have installed.
AFTER_SET_UP = --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,--jobs=$(shell nproc))

.PHONY: all test check clean
all: $(PROGRAMS)

test:
	@deploy/debian/install-packages.sh build test
	@echo "Building and testing."
	@$(MAKE) $(AFTER_SET_UP) all $(UNIT_TESTS)
	@MAKEFLAGS= $(MAKE) --silent --keep-going $(MAKEOVERRIDES) check

# The tests, with nothing installed first.
check: $(CHECKS)

clean:
	rm -rf $(BUILD)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
