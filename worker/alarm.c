#include "worker/alarm.h"

#include "worker/system_thread.h"

void alarm_advance(struct alarm *alarm, int64_t time)
{
    if (time >= alarm->time)
        return;
    if (alarm->has_thread)
        pthread_cond_signal(&alarm->moved);
    else
        alarm->has_thread = system_thread_start(alarm->main, alarm->context);
    if (alarm->has_thread)
        alarm->time = time;
}

void alarm_tick(struct alarm *alarm)
{
    alarm->saw_activity = true;
    if (alarm->is_ticking)
        return;
    alarm_advance(alarm, clock_now() + TICK);
    alarm->is_ticking = alarm->has_thread;
}
