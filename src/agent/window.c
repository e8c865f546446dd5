#include "agent/window.h"

#include <string.h>

#include "agent/define.h"
#include "agent/emit.h"
#include "agent/link.h"
#include "agent/settings.h"
#include "agent/sources.h"

atomic_bool window_open_flag;

static atomic_bool was_ever_closed;

/* What allows a window, and what asks for one. The sources' lock guards them. */
static bool is_allowed = true;
static bool has_program_started;
static uint32_t holds;

static bool is_wanted(void)
{
    return is_allowed &&
           (agent_settings.capture == CAPTURE_ALL || has_program_started || holds > 0);
}

static void announce_windows(void)
{
    was_ever_closed = true;
    const char *capture =
        agent_settings.capture == CAPTURE_ALL ? "all" : agent_settings.capture_text;
    define_property(PROPERTY_CAPTURE, capture);
}

static void emit_edge(enum wire_kind kind)
{
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread)
        emit_window_edge(visit.thread, kind);
    agent_visit_end(visit);
}

static void follow_requests(void)
{
    if (is_wanted() == window_is_open())
        return;
    if (is_wanted()) {
        sources_start();
        emit_edge(WIRE_WINDOW_BEGIN);
        window_open_flag = true;
    } else {
        window_open_flag = false;
        if (!was_ever_closed)
            announce_windows();
        emit_edge(WIRE_WINDOW_END);
        sources_stop();
    }
}

static void set_program_started(bool has_started)
{
    if (agent_settings.capture != CAPTURE_API)
        return;
    struct agent_visit visit = sources_lock();
    has_program_started = has_started;
    follow_requests();
    sources_unlock(visit);
}

void window_program_starts(void)
{
    set_program_started(true);
}

void window_program_stops(void)
{
    set_program_started(false);
}

bool window_follows_region(const char *name)
{
    return agent_settings.capture == CAPTURE_REGIONS &&
           (!agent_settings.capture_region || strcmp(name, agent_settings.capture_region) == 0);
}

void window_hold(void)
{
    struct agent_visit visit = sources_lock();
    holds++;
    follow_requests();
    sources_unlock(visit);
}

void window_release(void)
{
    struct agent_visit visit = sources_lock();
    /* A program can end one range twice. */
    holds -= holds > 0;
    follow_requests();
    sources_unlock(visit);
}

bool window_was_ever_closed(void)
{
    return was_ever_closed;
}

void window_init(void)
{
    window_open_flag = is_wanted();
}

void window_take_first_order(void)
{
    agent_shared->obeyed = agent_shared->order;
    is_allowed = agent_shared->obeyed == ORDER_RECORD;
    window_open_flag = is_wanted();
}

void window_announce(void)
{
    was_ever_closed = false;
    if (agent_settings.capture == CAPTURE_ALL && window_is_open())
        return;
    announce_windows();
    emit_edge(window_is_open() ? WIRE_WINDOW_BEGIN : WIRE_STARTS_PAUSED);
}

void window_obey(enum wire_order order)
{
    struct agent_visit visit = sources_lock();
    is_allowed = order == ORDER_RECORD;
    follow_requests();
    sources_unlock(visit);
    agent_shared->obeyed = order;
    wire_wake(&agent_shared->obeyed);
}

void window_keep_after_fork(uint32_t region_holds)
{
    if (agent_settings.capture != CAPTURE_REGIONS)
        return;
    holds = region_holds;
    window_open_flag = is_wanted();
}
