# `make update-codegen` rewrites the expected output beside each tests/codegen/*.wat.

CODEGEN_TEST := $(BUILD)/tests/codegen/codegen_test

$(CODEGEN_TEST): $(BUILD)/obj/tests/codegen/listing.o
$(BUILD)/obj/tests/codegen/codegen_test.o tidy/tests/codegen/codegen_test.c: CPPFLAGS += -DTARGET='"$(ARCH)"'

.PHONY: update-codegen
update-codegen: $(CODEGEN_TEST)
	@TENURE_UPDATE=1 tests/run-unit.sh $<
