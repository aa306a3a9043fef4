/* The daemon's log, and the thread that writes it. */
#include "daemon/base/log.h"

#include "base/clock.h"
#include "base/escape.h"

#include <pthread.h>
#include <stdio.h>

#define BACKLOG_LIMIT (4 * MIB)
enum { CLOSE_SECONDS = 2 };

/* There is one stderr, so there is one log. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t writer;
    bool is_open;
    struct buffer backlog;
    size_t lost;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Returns false once the log is closed and empty. */
static bool take_backlog(struct buffer *lines)
{
    pthread_mutex_lock(&shared.lock);
    while (shared.is_open && !shared.backlog.size)
        pthread_cond_wait(&shared.changed, &shared.lock);
    *lines = shared.backlog;
    shared.backlog = (struct buffer){0};
    if (shared.lost)
        buffer_printf(lines, "%zu lines of this log were lost, because its reader fell behind\n", shared.lost);
    shared.lost = 0;
    pthread_mutex_unlock(&shared.lock);
    return lines->size > 0;
}

static void *write_lines(void *unused)
{
    for (struct buffer lines; take_backlog(&lines); buffer_free(&lines))
        fwrite(lines.data, 1, lines.size, stderr);
    return unused;
}

void log_open(void)
{
    pthread_mutex_lock(&shared.lock);
    shared.is_open = pthread_create(&shared.writer, NULL, write_lines, NULL) == 0;
    pthread_mutex_unlock(&shared.lock);
}

void log_close(void)
{
    if (!shared.is_open)
        return;
    pthread_mutex_lock(&shared.lock);
    shared.is_open = false;
    pthread_cond_signal(&shared.changed);
    pthread_mutex_unlock(&shared.lock);
    pthread_timedjoin_np(shared.writer, NULL, &(struct timespec){.tv_sec = time(NULL) + CLOSE_SECONDS});
}

static void append_time(struct buffer *line)
{
    int64_t now = clock_read(CLOCK_REALTIME);
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){now / NS_PER_SECOND}, &parts));
    buffer_printf(line, "%s.%03dZ", text, (int)(now % NS_PER_SECOND / NS_PER_MS));
}

static void enqueue(const struct buffer *line)
{
    pthread_mutex_lock(&shared.lock);
    if (line->failed || shared.backlog.size > BACKLOG_LIMIT)
        shared.lost++;
    else
        buffer_append(&shared.backlog, line->data, line->size);
    shared.backlog.failed = false;
    pthread_cond_signal(&shared.changed);
    pthread_mutex_unlock(&shared.lock);
}

void log_line(const char *topic, const char *format, ...)
{
    if (!shared.is_open)
        return;
    struct buffer text = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_printf_list(&text, format, arguments);
    va_end(arguments);
    append_time(&line);
    buffer_printf(&line, " %s: ", topic);
    escape_text(&line, buffer_bytes(&text), "\\");
    buffer_append_byte(&line, '\n');
    enqueue(&line);
    buffer_free(&text);
    buffer_free(&line);
}
