# proto/X.proto becomes "proto/X.pb-c.h". A program that uses one links $(LIB_PROTO) and $(PROTO_LIBS).

PROTO_FILES := $(sort $(shell find proto -name '*.proto'))
PROTO_HEADERS := $(patsubst %.proto,$(BUILD)/gen/%.pb-c.h,$(PROTO_FILES))
PROTO_OBJECTS := $(patsubst %.proto,$(BUILD)/obj/%.pb-c.o,$(PROTO_FILES))
LIB_PROTO := $(BUILD)/lib/libproto.a
PROTO_LIBS := -lprotobuf-c -lz

# Generated headers include each other by their paths under proto/.
LANGUAGE += -isystem $(BUILD)/gen/proto

$(LIB_PROTO): $(call objects_of,$(call sources_in,proto)) $(PROTO_OBJECTS)

$(call objects_of,$(call sources_in,proto client daemon tests/proto tests/client tests/daemon tests/fuzz bench)) \
$(PROTO_OBJECTS): | $(PROTO_HEADERS)

.PHONY: generated
generated: $(PROTO_HEADERS)

$(BUILD)/gen/proto/%.pb-c.c $(BUILD)/gen/proto/%.pb-c.h: proto/%.proto
	@mkdir -p $(@D)
	protoc -Iproto --c_out=$(BUILD)/gen/proto $<

$(BUILD)/obj/%.pb-c.o: $(BUILD)/gen/%.pb-c.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

# What reflection serves, as the items of a C array.
REFLECTED := tenure/v1/vm.proto tenure/v1/admin.proto grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto
OLD_REFLECTION := grpc/reflection/v1alpha/reflection.proto
DESCRIPTORS := $(BUILD)/gen/proto/descriptors.inc

generated: $(DESCRIPTORS)

$(DESCRIPTORS): $(addprefix proto/,$(REFLECTED))
	@mkdir -p $(@D)/$(dir $(OLD_REFLECTION))
	sed 's/^package grpc.reflection.v1/&alpha/' proto/grpc/reflection/v1/reflection.proto > $(@D)/$(OLD_REFLECTION)
	protoc -Iproto -I$(@D) --descriptor_set_out=$(@D)/descriptors.bin $(REFLECTED) $(OLD_REFLECTION)
	od -An -v -tu1 $(@D)/descriptors.bin | sed 's/[0-9][0-9]*/&,/g' > $@
