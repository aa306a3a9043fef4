/* disasm and config: the generated code, and what it knows of the runtime. */
#include "base/library.h"
#include "client/vmctl/commands.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"

#include <capstone/capstone.h>
#include <inttypes.h>

#define FUNCTIONS(X) X(cs_close) X(cs_disasm) X(cs_free) X(cs_open) X(cs_option)
#define TEXT_OF(number) #number
#define SONAME(major) "libcapstone.so." TEXT_OF(major)
/* The version of the header, since cs_insn differs between versions. */
LIBRARY(capstone, SONAME(CS_API_MAJOR), FUNCTIONS);

struct instruction {
    uint64_t address;
    const char *text;
    VECTOR(const char *) notes;
};

struct listing {
    struct instruction *instructions;
    size_t count;
};

static csh open_disassembler(struct cli *cli, const char *architecture)
{
    struct fault fault;
    if (!capstone_load(&fault))
        cli_fail(cli, "%s", fault.message);
    bool is_arm = strcmp(architecture, "aarch64") == 0;
    csh handle;
    if ((!is_arm && strcmp(architecture, "x86_64") != 0) ||
        capstone.cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm ? CS_MODE_ARM : CS_MODE_64, &handle) != CS_ERR_OK)
        cli_fail(cli, "cannot disassemble code for %s", architecture);
    /* Tables and constants lie among the instructions. */
    capstone.cs_option(handle, CS_OPT_SKIPDATA, CS_OPT_ON);
    return handle;
}

/* Each note goes to the instruction that holds its offset. */
static struct listing disassemble(struct cli *cli, const char *architecture, const Tenure__V1__Code *code)
{
    csh handle = open_disassembler(cli, architecture);
    cs_insn *decoded;
    struct listing listing = {.count = capstone.cs_disasm(handle, code->instructions.data, code->instructions.len,
                                                          code->address, 0, &decoded)};
    listing.instructions = ARENA_ARRAY(&cli->arena, struct instruction, listing.count);
    for (size_t i = 0, note = 0; i < listing.count; i++) {
        struct instruction *instruction = &listing.instructions[i];
        instruction->address = decoded[i].address;
        instruction->text =
            arena_format(&cli->arena, "%s%s%s", decoded[i].mnemonic, *decoded[i].op_str ? " " : "", decoded[i].op_str);
        uint64_t end = i + 1 < listing.count ? decoded[i + 1].address - code->address : UINT64_MAX;
        for (; note < code->n_notes && code->notes[note]->offset < end; note++)
            VECTOR_PUSH(&cli->arena, &instruction->notes, code->notes[note]->text);
    }
    if (listing.count)
        capstone.cs_free(decoded, listing.count);
    capstone.cs_close(&handle);
    return listing;
}

static void print_listing(const Tenure__V1__Code *code, struct listing listing)
{
    text_line(stdout, "%s: %s%s%zu bytes", code->name, code->tier, *code->tier ? ", " : "", code->instructions.len);
    for (const struct instruction *each = listing.instructions; each < listing.instructions + listing.count; each++) {
        VECTOR_EACH(note, &each->notes)
            text_line(stdout, "  ; %s", *note);
        printf("  0x%" PRIx64 "  %s\n", each->address, each->text);
    }
}

static json_t *json_of_listing(const Tenure__V1__Code *code, struct listing listing)
{
    json_t *instructions = json_array();
    for (const struct instruction *each = listing.instructions; each < listing.instructions + listing.count; each++) {
        json_t *notes = json_array();
        VECTOR_EACH(note, &each->notes)
            json_array_append_new(notes, json_of_text(*note));
        json_array_append_new(instructions, json_pack("{s:I, s:s, s:o}", "address", (json_int_t)each->address, "text",
                                                      each->text, "notes", notes));
    }
    return json_pack("{s:o, s:o, s:o}", "name", json_of_text(code->name), "tier", json_of_text(code->tier),
                     "instructions", instructions);
}

void command_disasm(struct cli *cli)
{
    if (cli->operands.count == 1)
        cli_fail_usage(cli, "give both MODULE and FUNCTION, or neither");
    Tenure__V1__DisassembleRequest request = TENURE__V1__DISASSEMBLE_REQUEST__INIT;
    request.module = cli_operand(cli, 0);
    request.function = cli_operand(cli, 1);
    Tenure__V1__DisassembleResponse *reply = cli_call(cli, "Disassemble", &request.base);
    struct listing *listings = ARENA_ARRAY(&cli->arena, struct listing, reply->n_code);
    for (size_t i = 0; i < reply->n_code; i++)
        listings[i] = disassemble(cli, reply->architecture, reply->code[i]);
    if (cli->wants_json) {
        json_t *all = json_array();
        for (size_t i = 0; i < reply->n_code; i++)
            json_array_append_new(all, json_of_listing(reply->code[i], listings[i]));
        json_print(cli, json_pack("{s:o, s:o}", "architecture", json_of_text(reply->architecture), "code", all));
        return;
    }
    for (size_t i = 0; i < reply->n_code; i++) {
        fputs(i ? "\n" : "", stdout);
        print_listing(reply->code[i], listings[i]);
    }
}

void command_config(struct cli *cli)
{
    Tenure__V1__GetVmConfigRequest request = TENURE__V1__GET_VM_CONFIG_REQUEST__INIT;
    Tenure__V1__VmConfig *config = cli_call(cli, "GetVmConfig", &request.base);
    if (json_handles(cli, &config->base))
        return;
    struct arena *arena = &cli->arena;
    struct table table = TABLE_OPEN(arena, "KIND", "NAME", "VALUE");
    TABLE_ROW(&table, "cpu", "architecture", config->architecture);
    for (size_t i = 0; i < config->n_cpu_features; i++)
        TABLE_ROW(&table, "cpu", "feature", config->cpu_features[i]);
    for (size_t i = 0; i < config->n_flags; i++)
        TABLE_ROW(&table, "flag", config->flags[i]->key, config->flags[i]->value);
    for (size_t i = 0; i < config->n_offsets; i++)
        TABLE_ROW(&table, "offset", config->offsets[i]->key,
                  arena_format(arena, "%" PRId64, config->offsets[i]->value));
    for (size_t i = 0; i < config->n_constants; i++)
        TABLE_ROW(&table, "constant", config->constants[i]->key,
                  arena_format(arena, "%" PRId64, config->constants[i]->value));
    for (size_t i = 0; i < config->n_stubs; i++)
        TABLE_ROW(&table, "stub", config->stubs[i]->key, arena_format(arena, "0x%" PRIx64, config->stubs[i]->value));
    table_print(&table);
}
