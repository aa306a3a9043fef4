#include "tests/support/machine.h"

#include "base/buffer.h"

#include <capstone/capstone.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

uint64_t machine_random(uint64_t *seed)
{
    *seed += 0x9e3779b97f4a7c15U;
    return hash_combine(hash_combine(*seed, *seed >> 29), 1);
}

static uint8_t *map_code(int fd, int protection)
{
    void *memory = mmap(NULL, MACHINE_CODE_SIZE, protection, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

const uint8_t *machine_place(struct masm *masm, size_t offset)
{
    static uint8_t *writable, *executable;
    if (!writable) {
        int fd = memfd_create("code", MFD_CLOEXEC);
        if (ftruncate(fd, MACHINE_CODE_SIZE) != 0)
            abort();
        writable = map_code(fd, PROT_READ | PROT_WRITE);
        executable = map_code(fd, PROT_READ | PROT_EXEC);
        close(fd);
    }
    uint32_t size = masm_finish(masm);
    masm_copy(masm, writable + offset, executable + offset);
    target_publish_code(executable + offset, size);
    return executable + offset;
}

/* While a snippet runs, REG_INSTANCE points at its machine. */
static struct address machine_field(size_t offset)
{
    return address_at(REG_INSTANCE, (int32_t)offset);
}

struct masm *machine_begin(struct machine *machine, uint64_t *seed)
{
    *machine = (struct machine){.arena = arena_open(NULL)};
    for (size_t i = 0; i < SAVED_REGS_SIZE; i += sizeof(uint64_t))
        memcpy(machine->registers + i, &(uint64_t){machine_random(seed)}, sizeof(uint64_t));
    struct masm *masm = machine->masm = masm_new(&machine->arena);
    machine->end = masm_label(masm);
    masm_enter_frame(masm, SAVED_REGS_SIZE);
    masm_save_registers(masm, C_PRESERVED_REGS, address_at(REG_SP, 0));
    masm_move(masm, MT_I64, REG_INSTANCE, operand_reg(c_general_argument(0)));
    masm_load(masm, MT_I64, REG_THREAD, machine_field(offsetof(struct machine, thread)));
    masm_restore_registers(masm, MACHINE_REGS, machine_field(offsetof(struct machine, registers)));
    return masm;
}

struct exit_path {
    label entry, end;
    uint32_t exit;
};

static void emit_exit(struct masm *masm, void *context)
{
    const struct exit_path *path = context;
    masm_bind(masm, path->entry);
    masm_store(masm, MT_I32, machine_field(offsetof(struct machine, exit)), operand_imm(path->exit));
    masm_jump(masm, path->end);
}

label machine_exit(struct machine *machine, uint32_t exit)
{
    struct exit_path path = {masm_label(machine->masm), machine->end, exit};
    masm_defer(machine->masm, emit_exit, &path, sizeof path);
    return path.entry;
}

void machine_install(struct machine *machine)
{
    struct masm *masm = machine->masm;
    masm_bind(masm, machine->end);
    masm_save_registers(masm, MACHINE_REGS, machine_field(offsetof(struct machine, registers)));
    masm_restore_registers(masm, C_PRESERVED_REGS, address_at(REG_SP, 0));
    masm_leave_frame(masm, SAVED_REGS_SIZE);
    masm_return(masm);
    machine->code = machine_place(masm, 0);
}

void machine_run(struct machine *machine)
{
    machine->exit = 0;
    ((void (*)(struct machine *))(uintptr_t)machine->code)(machine);
}

void machine_end(struct machine *machine)
{
    arena_close(&machine->arena);
}

static size_t register_size(reg r)
{
    return reg_is_vector(r) ? sizeof(union bits) : sizeof(uint64_t);
}

union bits machine_get(const struct machine *machine, reg r)
{
    union bits value = {0};
    memcpy(&value, machine->registers + saved_reg_offset(r), register_size(r));
    return value;
}

void machine_set(struct machine *machine, reg r, union bits value)
{
    memcpy(machine->registers + saved_reg_offset(r), &value, register_size(r));
}

const char *machine_disassemble(const uint8_t *code, size_t size)
{
    static csh capstone;
    static cs_insn *instruction;
    static struct buffer text;
    if (!instruction) {
        if (cs_open(TARGET_CAPSTONE_ARCH, TARGET_CAPSTONE_MODE, &capstone) != CS_ERR_OK)
            abort();
        instruction = cs_malloc(capstone);
    }
    text.size = 0;
    buffer_printf(&text, "%s", "");
    uint64_t address = 0;
    while (cs_disasm_iter(capstone, &code, &size, &address, instruction))
        buffer_printf(&text, "%s%s%s%s", text.size ? "; " : "", instruction->mnemonic,
                      instruction->op_str[0] ? " " : "", instruction->op_str);
    return size == 0 ? (const char *)text.data : NULL;
}
