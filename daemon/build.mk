# tenured. OpenSSL, SQLite, libcurl, c-ares, libmicrohttpd and libsystemd are not linked: base/library.h loads each on first use.

LIB_DAEMON := $(BUILD)/lib/libdaemon.a
DAEMON_ARCHIVES := $(LIB_DAEMON) $(LIB_PROTO) $(LIB_CONFIG) $(LIB_BASE)

# Debian 12 has llhttp as C sources, and later releases as a library.
LLHTTP_OBJECTS := $(patsubst /usr/share/%.c,$(BUILD)/obj/%.o,$(wildcard /usr/share/llhttp/*.c))
LANGUAGE += $(if $(LLHTTP_OBJECTS),-isystem /usr/share/include/llhttp)

DAEMON_LIBS := $(if $(LLHTTP_OBJECTS),,-lllhttp) -luv -lnettle -lnghttp2 -lyaml -lm $(PROTO_LIBS)
# Sanitizers bring their own allocator.
ALLOCATOR := $(if $(findstring -fsanitize,$(CFLAGS)),,-l:libjemalloc_pic.a)

$(LIB_DAEMON): $(call objects_of,$(filter-out %/main.c,$(call sources_in,daemon))) $(LLHTTP_OBJECTS)

$(BUILD)/obj/llhttp/%.o: /usr/share/llhttp/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -DLLHTTP_STRICT_MODE=1 $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/obj/daemon/rpc/reflection.o: $(DESCRIPTORS)

$(BUILD)/bin/tenured: $(BUILD)/obj/daemon/main.o $(DAEMON_ARCHIVES) | $(BUILD)/bin/tenure-worker
	$(link) $(ALLOCATOR) $(DAEMON_LIBS)

PROGRAMS += $(BUILD)/bin/tenured
