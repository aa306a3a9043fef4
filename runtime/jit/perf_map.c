#include "runtime/jit/perf_map.h"

#include "runtime/exec/module.h"
#include "runtime/jit/jit.h"
#include "runtime/wasm/module.h"

#include <inttypes.h>
#include <unistd.h>

enum { LONGEST_NAME = 200 };

static _Atomic int map_fd = -1;

void jit_set_perf_map(int fd)
{
    map_fd = fd;
}

static void append_name(struct buffer *line, const struct function *function)
{
    struct bytes name = function->module->wasm->functions[function->index].name;
    for (size_t i = 0; i < MIN(name.size, LONGEST_NAME); i++)
        buffer_append_byte(line, name.data[i] < ' ' || name.data[i] > '~' ? '?' : name.data[i]);
    if (name.size == 0)
        buffer_printf(line, "function %u", function->index);
}

static void add_line(const uint8_t *start, uint32_t size, const struct code *code, const char *detail)
{
    struct buffer line = {0};
    buffer_printf(&line, "%" PRIxPTR " %x ", (uintptr_t)start, size);
    if (code->function)
        append_name(&line, code->function);
    buffer_printf(&line, "%s[%s]\n", code->function ? " " : "", detail);
    /* One write for each line, so that threads do not mix theirs. */
    if (!line.failed && write(map_fd, line.data, line.size) < 0)
        map_fd = -1;
    buffer_free(&line);
}

void perf_map_add(const struct code *code)
{
    static const char *const kinds[] = {
        [CODE_BRIDGE] = "bridge", [CODE_BASELINE] = "baseline", [CODE_OPTIMIZED] = "optimized"};
    if (map_fd < 0)
        return;
    if (code->kind != CODE_STUBS) {
        add_line(code->start, code->size, code, code->loop_offset ? "optimized loop" : kinds[code->kind]);
        return;
    }
    for (uint32_t i = 0; i < code->note_count; i++) {
        uint32_t end = i + 1 < code->note_count ? code->notes[i + 1].pc : code->size;
        add_line(code->start + code->notes[i].pc, end - code->notes[i].pc, code, code->notes[i].text);
    }
}
