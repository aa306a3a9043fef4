# A program that loads plug-ins depends on PLUGIN_API and links with PLUGIN_LDFLAGS, so that it exports tenure/native.h.

PLUGIN_API := $(call objects_of,$(wildcard runtime/native/api*.c))
PLUGIN_LDFLAGS := '-Wl,--export-dynamic-symbol=tenure_*'

EXAMPLE_PLUGIN := $(BUILD)/examples/plugin/sha256.so

$(EXAMPLE_PLUGIN): examples/plugin/sha256.c runtime/native/tenure/native.h
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) $(CFLAGS) -Iruntime/native -shared -fPIC -o $@ $< -lcrypto

tidy/examples/plugin/%: CPPFLAGS += -Iruntime/native
