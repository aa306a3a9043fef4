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
