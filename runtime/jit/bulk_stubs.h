/* The stubs that copy and fill short ranges. stubs.h says what they take. */
#pragma once

#include "arch/masm.h"

void stub_generate_copy(struct masm *masm);
void stub_generate_fill(struct masm *masm);
void stub_generate_copy_references(struct masm *masm);
void stub_generate_fill_references(struct masm *masm);
