/* Between the Values of the RPCs and those of the VM. */
#pragma once

#include "proto/tenure/v1/vm.pb-c.h"
#include "runtime/vm.h"
#include "runtime/wasm/module.h"

/* An exported function, as a request names it. */
struct callee {
    const struct module *module;
    const char *name;
    struct exported_function function;
};

/* Finds the function, and checks that it takes `argument_count` arguments. */
MUST_CHECK bool values_find_callee(struct callee *callee, const struct module *module, const char *name,
                                   size_t argument_count, struct fault *fault);

/* May collect. */
MUST_CHECK bool values_import(struct thread *thread, const struct callee *callee, uint32_t parameter,
                              const Tenure__V1__Value *from, struct value *to, struct fault *fault);

/* `to` points into `from` or into the heap, so it is stale after anything that may collect. */
MUST_CHECK bool values_export(const struct callee *callee, uint32_t result, const struct value *from,
                              Tenure__V1__Value *to, struct fault *fault);

/* Such as "(i32, i32) -> (i64)". */
void values_describe_signature(struct buffer *out, const struct wasm_signature *signature);
