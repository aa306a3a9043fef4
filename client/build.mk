# The client library and vmctl. OpenSSL, Capstone and ncurses are not linked: each is loaded on first use.

LIB_CLIENT := $(BUILD)/lib/libclient.a
LIB_VMCTL := $(BUILD)/lib/libvmctl.a
CLIENT_OBJECTS := $(call objects_of,$(call sources_in,client/library))
CLIENT_ARCHIVES := $(LIB_CLIENT) $(LIB_PROTO) $(LIB_CONFIG) $(LIB_BASE)
CLIENT_LIBS := -lnghttp2 $(PROTO_LIBS)
VMCTL_LIBS := $(CLIENT_LIBS) -ljansson -lm

$(LIB_CLIENT): $(CLIENT_OBJECTS)
$(LIB_VMCTL): $(call objects_of,$(filter-out %/main.c,$(call sources_in,client/vmctl)))

# The public header includes the generated ones as system headers, which the compiler leaves out of dependencies.
$(call objects_of,$(call sources_in,client tests/client)): $(PROTO_HEADERS)

$(BUILD)/bin/vmctl: $(BUILD)/obj/client/vmctl/main.o $(LIB_VMCTL) $(CLIENT_ARCHIVES)
	$(link) $(VMCTL_LIBS)

PROGRAMS += $(BUILD)/bin/vmctl

# The library as it is installed: one object, in which only the public names can be seen.
PUBLIC_LIBRARY := $(BUILD)/public/libtenure.a

$(PUBLIC_LIBRARY): $(CLIENT_OBJECTS) $(LIB_PROTO) $(LIB_CONFIG) $(LIB_BASE)
	@mkdir -p $(@D) && rm -f $@
	$(CC) -r -o $(@D)/tenure.o $^
	objcopy --wildcard --keep-global-symbol='tenure_*' $(@D)/tenure.o
	$(AR) rcs $@ $(@D)/tenure.o

REFERENCE := $(BUILD)/tools/reference

$(REFERENCE): $(BUILD)/obj/client/reference/main.o $(LIB_VMCTL) $(CLIENT_ARCHIVES)
	$(link) $(VMCTL_LIBS)

# In these pages, all that follows the line "<!-- Generated ... -->" comes from the tables in the code.
GENERATED_PAGES := cli settings

$(BUILD)/docs/%.md: docs/%.md $(REFERENCE)
	@mkdir -p $(@D)
	{ sed '/^<!-- Generated/q' $< && $(REFERENCE) $* markdown; } > $@

.PHONY: docs check-docs
docs: $(GENERATED_PAGES:%=$(BUILD)/docs/%.md)
	cp $^ docs/

check-docs: $(GENERATED_PAGES:%=$(BUILD)/docs/%.md)
	@for page in $(^F); do \
	    diff docs/$$page $(BUILD)/docs/$$page || { echo "docs/$$page is out of date: run make docs"; exit 1; }; \
	done

CHECKS += check-docs

tidy/examples/clients/c/%: CPPFLAGS += -Iclient
