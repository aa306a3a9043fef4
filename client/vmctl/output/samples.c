/* Writes folded stacks and pprof profiles. */
#include "client/vmctl/output/samples.h"

#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/text.h"
#include "proto/message.h"
#include "proto/pprof.pb-c.h"

#include <zlib.h>

void samples_fold(const Tenure__V1__ProfileResponse *profile, struct buffer *out)
{
    for (size_t i = 0; i < profile->n_samples; i++) {
        const Tenure__V1__ProfileSample *sample = profile->samples[i];
        for (size_t depth = sample->n_stack; depth-- > 0;) {
            escape_text(out, bytes_of_string(profile->functions[sample->stack[depth]]), ";");
            buffer_append_byte(out, depth ? ';' : ' ');
        }
        if (sample->n_stack)
            buffer_printf(out, "%s\n", figure_number(sample->count).text);
    }
}

enum { STRING_SAMPLES = 1, STRING_COUNT, STRING_CPU, STRING_NANOSECONDS, FIRST_NAME };

/* Function and location `index + 1` both stand for the profile's function `index`. */
static void add_function(struct arena *arena, Pprof__Profile *pprof, size_t index, char *name)
{
    Pprof__Function *function = pprof->functions[index] = message_new(arena, &pprof__function__descriptor);
    Pprof__Location *location = pprof->locations[index] = message_new(arena, &pprof__location__descriptor);
    Pprof__Line *line = message_new(arena, &pprof__line__descriptor);
    function->id = location->id = line->function_id = index + 1;
    function->name = (int64_t)pprof->n_strings;
    pprof->strings[pprof->n_strings++] = name;
    location->lines = arena_copy(arena, &line, sizeof line);
    location->n_lines = 1;
}

static Pprof__Sample *convert_sample(struct arena *arena, const Tenure__V1__ProfileSample *from, uint64_t period)
{
    Pprof__Sample *sample = message_new(arena, &pprof__sample__descriptor);
    sample->location_ids = ARENA_ARRAY(arena, uint64_t, from->n_stack);
    sample->n_location_ids = from->n_stack;
    for (size_t i = 0; i < from->n_stack; i++)
        sample->location_ids[i] = from->stack[i] + 1;
    const int64_t values[] = {(int64_t)from->count, (int64_t)(from->count * period)};
    sample->values = arena_copy(arena, values, sizeof values);
    sample->n_values = COUNT_OF(values);
    return sample;
}

static void append_gzipped(struct buffer *out, struct bytes data)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (uint8_t *)data.data, .avail_in = data.size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
        out->failed = true;
        return;
    }
    stream.avail_out = deflateBound(&stream, data.size);
    stream.next_out = buffer_reserve(out, stream.avail_out);
    out->failed |= deflate(&stream, Z_FINISH) != Z_STREAM_END;
    out->size += stream.total_out;
    deflateEnd(&stream);
}

void samples_encode_pprof(struct arena *arena, const Tenure__V1__ProfileResponse *profile, struct buffer *out)
{
    static char *const fixed_strings[FIRST_NAME] = {"", "samples", "count", "cpu", "nanoseconds"};
    Pprof__ValueType counts = PPROF__VALUE_TYPE__INIT, time = counts, *types[] = {&counts, &time};
    counts.type = STRING_SAMPLES, counts.unit = STRING_COUNT;
    time.type = STRING_CPU, time.unit = STRING_NANOSECONDS;

    Pprof__Profile pprof = PPROF__PROFILE__INIT;
    pprof.sample_types = types;
    pprof.n_sample_types = COUNT_OF(types);
    pprof.period_type = &time;
    pprof.period = (int64_t)profile->period_ns;
    pprof.duration_ns = (int64_t)profile->duration_ns;
    pprof.strings =
        memcpy(ARENA_ARRAY(arena, char *, FIRST_NAME + profile->n_functions), fixed_strings, sizeof fixed_strings);
    pprof.n_strings = FIRST_NAME;
    pprof.functions = ARENA_ARRAY(arena, Pprof__Function *, profile->n_functions);
    pprof.locations = ARENA_ARRAY(arena, Pprof__Location *, profile->n_functions);
    pprof.n_functions = pprof.n_locations = profile->n_functions;
    for (size_t i = 0; i < profile->n_functions; i++)
        add_function(arena, &pprof, i, profile->functions[i]);
    pprof.samples = ARENA_ARRAY(arena, Pprof__Sample *, profile->n_samples);
    pprof.n_samples = profile->n_samples;
    for (size_t i = 0; i < profile->n_samples; i++)
        pprof.samples[i] = convert_sample(arena, profile->samples[i], profile->period_ns);

    uint8_t *packed = arena_alloc(arena, pprof__profile__get_packed_size(&pprof));
    append_gzipped(out, (struct bytes){packed, pprof__profile__pack(&pprof, packed)});
}
