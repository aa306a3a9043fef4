# The interfaces that components import.

UNPUBLISHED_WIT := wasi:keyvalue@0.2.0-draft wasi:config@0.2.0-draft-2024-09-27 wasi:config@0.2.0-rc.1

$(BUILD)/tests/world/print_world: $(BUILD)/obj/tests/world/print_world.o $(LIB_RUNTIME) $(LIB_CONFIG) $(LIB_BASE)
	$(link) -lyaml -lm

.PHONY: conformance-wit
conformance-wit: $(BUILD)/tests/world/print_world
	$(PYTHON) tests/world/signatures.py $< $(SHARED)/wit --unpublished $(UNPUBLISHED_WIT)

conformance: conformance-wit

# The guests are kept built beside their sources, since making a component needs jco. This builds them again.
WORLD_GUESTS := $(patsubst tests/world/guests/%.c,$(BUILD)/world-guests/%.wasm,$(wildcard tests/world/guests/*.c))

$(BUILD)/world-guests/%.wasm: tests/world/guests/%.c tests/world/guests/%.wit tests/world/guests/abi.h
	rm -rf $(@D)/$* && mkdir -p $(@D)/$*/deps && cp $(word 2,$^) $(@D)/$*
	cp -r $(SHARED)/wit/proposals/* $(@D)/$*/deps
	for wit in $(SHARED)/wit/0.2.12/* $(SHARED)/wit/0.3.0/*; do \
	    cp $$wit $(@D)/$*/deps/$$(basename $$(dirname $$wit))-$$(basename $$wit); done
	clang --target=wasm32 -I. -Os -s -nostdlib -Wl,--no-entry -o $@.core $<
	$(TOOLCHAINS) jco embed $@.core --wit $(@D)/$* -o $@.embedded
	$(TOOLCHAINS) jco new $@.embedded -o $@

.PHONY: world-guests
world-guests: $(WORLD_GUESTS)
	install -m 644 $^ tests/world/guests

tidy/tests/world/guests/%: CPPFLAGS += --target=wasm32-wasi
