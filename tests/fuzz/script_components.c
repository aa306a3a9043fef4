#include "tests/fuzz/script_components.h"

#include "runtime/wasm/text/lexer.h"

static struct bytes take_strings(struct lexer *lexer)
{
    VECTOR(uint8_t) joined = {0};
    while (lexer_at_token(lexer, TOKEN_STRING)) {
        struct bytes piece = lexer_take_string(lexer);
        for (size_t i = 0; i < piece.size; i++)
            VECTOR_PUSH(lexer->arena, &joined, piece.data[i]);
    }
    return (struct bytes){joined.items, joined.count};
}

component_list script_components(struct arena *arena, struct bytes script)
{
    component_list components = {0};
    struct lexer lexer = lexer_open(arena, script, NULL);
    while (!lexer_at_token(&lexer, TOKEN_END)) {
        if (lexer_accept_word(&lexer, "binary"))
            VECTOR_PUSH(arena, &components, take_strings(&lexer));
        else
            lexer_advance(&lexer);
    }
    return components;
}
