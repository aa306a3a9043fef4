#include "tests/wast/linking.h"

#include "runtime/loader/instantiate.h"

static const char spectest_source[] = "(global (export \"global_i32\") i32 (i32.const 666))"
                                      "(global (export \"global_i64\") i64 (i64.const 666))"
                                      "(global (export \"global_f32\") f32 (f32.const 666.6))"
                                      "(global (export \"global_f64\") f64 (f64.const 666.6))"
                                      "(table (export \"table\") 10 20 funcref)"
                                      "(table (export \"table64\") i64 10 20 funcref)"
                                      "(memory (export \"memory\") 1 2)"
                                      "(func (export \"print\"))"
                                      "(func (export \"print_i32\") (param i32))"
                                      "(func (export \"print_i64\") (param i64))"
                                      "(func (export \"print_f32\") (param f32))"
                                      "(func (export \"print_f64\") (param f64))"
                                      "(func (export \"print_i32_f32\") (param i32 f32))"
                                      "(func (export \"print_f64_f64\") (param f64 f64))";

static bool imports_from_group(const struct named_group *group, struct bytes source)
{
    struct arena arena = arena_open(NULL);
    struct fault ignored;
    const struct wasm_module *module = wasm_load(&arena, source, NULL, &ignored);
    bool imports = false;
    for (uint32_t i = 0; module && i < module->import_count; i++)
        imports |= group_find(group, module->imports[i].module) != WASM_HOST;
    arena_close(&arena);
    return imports;
}

static void add_if_linked(struct named_group *group, struct thread *thread, struct command *command)
{
    struct bytes source = command_source(command);
    command->is_linked = command->is_registered || imports_from_group(group, source);
    if (command->is_linked && group_add(group, thread, source, &command->link_fault))
        command->member = group->members.count - 1;
}

static bool add_commands(struct named_group *group, struct thread *thread, const struct script *script,
                         struct fault *fault)
{
    VECTOR_EACH(item, &script->commands) {
        struct command *command = *item;
        if (command->kind == COMMAND_MODULE || command->kind == COMMAND_INSTANCE)
            add_if_linked(group, thread, command);
        if (command->kind == COMMAND_REGISTER && command->subject->link_fault.kind == FAULT_NONE &&
            !group_register(group, command->name, command->subject->member, fault))
            return false;
    }
    return true;
}

bool linking_open(struct linking *linking, struct thread *thread, struct arena *arena, const struct script *script,
                  struct fault *fault)
{
    struct named_group *group = &linking->group;
    *linking = (struct linking){{.arena = arena, .has_calls_between_members = true}};
    if (!group_add(group, thread, bytes_of_string(spectest_source), fault) ||
        !group_register(group, bytes_of_string("spectest"), 0, fault) || !add_commands(group, thread, script, fault))
        return false;
    if (group->members.count == 1)
        return true;
    linking->instance = instance_open(thread, group->module, NULL, fault);
    return linking->instance && instance_initialize_member(thread, linking->instance, 0, fault);
}
