/* WASI's part of a saved instance. Files are in tests/wasi/. */
#include "base/clock.h"
#include "base/codec.h"
#include "runtime/wasi/saving.h"
#include "tests/support/saving.h"

#include <stdlib.h>

static struct guest *guest;

static void open_wasi(struct wasi *wasi)
{
    *wasi = (struct wasi){.arguments = {LITERAL("name\0x\0"), 2}, .environment = {LITERAL("A=1\0"), 1}};
    wasi_open_resources(wasi, vm_budget(guest->vm));
    assert_true(wasi_make_durable(wasi, vm_budget(guest->vm)));
}

static void close_wasi(struct wasi *wasi)
{
    resource_table_close(&wasi->resources);
    wasi_free_saving(wasi);
}

static size_t save(struct wasi *wasi, enum save_extent extent, struct buffer *out)
{
    out->size = 0;
    assert_true(wasi->state.save(&wasi->state, out, extent, &guest->fault));
    return out->size;
}

static bool restore(struct wasi *wasi, struct bytes saved)
{
    open_wasi(wasi);
    wasi->arguments = wasi->environment = (struct wasi_strings){0};
    if (!wasi->state.restore(&wasi->state, guest->thread, saved, &guest->fault))
        return false;
    return wasi->state.finish_restoring(&wasi->state, guest->thread, &guest->fault);
}

static void handles_keep_their_numbers(void **unused)
{
    (void)unused;
    static const struct resource_type request_type = {0};
    struct wasi wasi, restored;
    struct buffer saved = {0};
    guest = guest_open("");
    open_wasi(&wasi);
    save(&wasi, SAVE_WHOLE, &saved);
    assert_true(resource_table_remove(&wasi.resources, resource_table_add(&wasi.resources, &request_type, NULL)));
    assert_int_equal(save(&wasi, SAVE_CHANGES, &saved), 0);
    assert_int_equal(resource_table_add(&wasi.resources, &request_type, NULL), 3);
    assert_true(resource_table_move(&wasi.resources, WASI_STDERR, WASI_STDOUT));
    assert_int_not_equal(save(&wasi, SAVE_CHANGES, &saved), 0);

    save(&wasi, SAVE_WHOLE, &saved);
    assert_true(restore(&restored, buffer_bytes(&saved)));
    assert_true(bytes_equal(restored.arguments.text, wasi.arguments.text) && restored.arguments.count == 2);
    assert_true(bytes_equal(restored.environment.text, wasi.environment.text) && restored.environment.count == 1);
    assert_ptr_equal(resource_table_get(&restored.resources, WASI_STDOUT)->type, &wasi_standard_types[WASI_STDERR]);
    assert_null(resource_table_get(&restored.resources, WASI_STDERR));
    assert_ptr_equal(resource_table_get(&restored.resources, 3)->type, &wasi_closed_type);
    assert_int_equal(save(&restored, SAVE_CHANGES, &saved), 0);
    close_wasi(&restored);
    close_wasi(&wasi);
    buffer_free(&saved);
    guest_close(guest);
}

/* What the clock reads, in seconds, if it was saved at that reading and that long ago, and then once more. */
static int64_t reading_after(int64_t reading, int64_t seconds_ago)
{
    struct buffer clocks = {0}, saved = {0};
    codec_put_varint(&clocks, reading * NS_PER_SECOND);
    codec_put_varint(&clocks, clock_read(CLOCK_REALTIME) - seconds_ago * NS_PER_SECOND);
    buffer_append(&saved, "\1\3\0\5", 4);
    codec_put_bytes(&saved, buffer_bytes(&clocks));
    struct wasi wasi;
    assert_true(restore(&wasi, buffer_bytes(&saved)));
    save(&wasi, SAVE_WHOLE, &saved);
    close_wasi(&wasi);
    assert_true(restore(&wasi, buffer_bytes(&saved)));
    int64_t now = clock_now() + wasi_monotonic_offset(&wasi);
    close_wasi(&wasi);
    buffer_free(&clocks);
    buffer_free(&saved);
    return now / NS_PER_SECOND;
}

static void the_monotonic_clock_never_runs_backwards(void **unused)
{
    (void)unused;
    guest = guest_open("");
    assert_in_range(reading_after(900000000, 3600), 900003600, 900003660);
    assert_in_range(reading_after(900000000, -3600), 900000000, 900000060);
    assert_in_range(reading_after(5, 0), 5, 65);
    const int64_t latest = (INT64_C(1) << 62) / NS_PER_SECOND;
    assert_in_range(reading_after(latest, 3600), latest, latest + 60);
    guest_close(guest);
}

static void forgeries_are_refused_or_sound(void **unused)
{
    (void)unused;
    struct wasi wasi;
    struct buffer saved = {0};
    unsigned refused = 0;
    srandom(1);
    guest = guest_open("");
    for (unsigned i = 0; i < 2000; i++) {
        open_wasi(&wasi);
        size_t at = (size_t)random() % save(&wasi, SAVE_WHOLE, &saved);
        close_wasi(&wasi);
        saved.data[at] = random() % 2 ? random() : random() % 8;
        if (restore(&wasi, buffer_bytes(&saved))) {
            struct bytes text = wasi.arguments.text;
            assert_true(text.size == 0 || text.data[text.size - 1] == 0);
            assert_true(clock_now() + wasi_monotonic_offset(&wasi) >= 0);
        } else {
            assert_int_equal(guest->fault.kind, FAULT_MALFORMED);
            refused++;
        }
        close_wasi(&wasi);
    }
    assert_in_range(refused, 200, 1800);
    buffer_free(&saved);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_keep_their_numbers),
        cmocka_unit_test(the_monotonic_clock_never_runs_backwards),
        cmocka_unit_test(forgeries_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
