/* A request's call of a component's function. */
#pragma once

#include "base/buffer.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "runtime/component/component.h"

struct typed_call {
    struct component_caller caller;
    const struct component_export *export;
    struct component_value *arguments;
    bool is_command;        /* It is wasi:cli/run by default, whose result is an exit status. */
    bool has_data_argument; /* Then a list<u8> goes back as `data` too. */
    bool exits_with_error;
    size_t max_output;
    struct buffer result;
};

/* Finds the function and reads its arguments. The call lives in `arena`, and its caller frees `result`. */
struct typed_call *typed_call_prepare(struct arena *arena, const struct component *component,
                                      const Tenure__V1__ExecuteRequest *request, size_t max_output,
                                      struct fault *fault);

MUST_CHECK bool typed_call_invoke(struct typed_call *call, struct thread *thread, struct instance *instance,
                                  struct fault *fault);

static inline bool typed_call_has_result(const struct typed_call *call)
{
    return !call->is_command && call->export->type->element;
}

/* `value` points into the call. One that is larger than `max_output` has been cut short. */
MUST_CHECK bool typed_call_result(const struct typed_call *call, Tenure__V1__Value *value, struct fault *fault);
