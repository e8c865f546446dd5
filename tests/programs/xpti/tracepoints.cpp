// Uses the C++ objects of oneAPI 2025's dispatcher, and prints what any dispatcher must agree on.
#include <iostream>
#include <map>
#include <string>

#include <xpti/xpti_trace_framework.h>

#define SHOW(value) std::cout << #value << " = " << (value) << '\n'

static void show_metadata(xpti_tracepoint_t *point)
{
    xpti::metadata_t &map = *xptiQueryMetadata(point->event_ref());
    char *key;
    xpti::string_id_t color = xptiRegisterString("color", &key);
    SHOW(map.count(color));
    xptiAddMetadata(point->event_ref(), "color", xptiRegisterObject("red", 3, 1));
    xptiAddMetadata(point->event_ref(), "size", xptiRegisterObject("big", 3, 1));
    SHOW(int(xptiAddMetadata(point->event_ref(), "color", xptiRegisterObject("blue", 4, 1))));
    SHOW(point->metadata()->count());
    SHOW(xptiLookupObject(map.at(color)).size);

    std::map<std::string, std::string> sorted;
    for (const auto &[name, id] : xpti::metadata_t(map))
        sorted[xptiLookupString(name)].assign(xptiLookupObject(id).data, xptiLookupObject(id).size);
    for (const auto &[name, value] : sorted)
        SHOW(name + ":" + value);

    xpti::object_id_t id;
    SHOW(int(point->metadata()->first_item(&key, id)));
    SHOW(sorted.count(key));
    SHOW(int(point->metadata()->add_item("other", id)));
    SHOW(map.size());
}

int main()
{
    xptiFrameworkInitialize();
    xpti_tracepoint_t *first = xptiCreateTracepoint("solve", "heat.cpp", 12, 5);
    xpti_tracepoint_t *point = xptiCreateTracepoint("solve", "heat.cpp", 12, 5);
    SHOW(first->uid64() != point->uid64());
    SHOW(point->instance());

    xpti_payload_t *payload = point->payload();
    SHOW(payload->name());
    SHOW(payload->source_file());
    SHOW(payload->line_no());
    SHOW(payload->column_no());
    SHOW(payload->is_valid());
    SHOW(payload->payload_ref() == point->payload_ref());

    xpti_trace_event_t *event = point->event();
    event->set_event_type(3);
    event->set_activity_type(xpti_at::background);
    SHOW(event->event_type());
    SHOW(event->activity_type());
    SHOW(event->instance());
    SHOW(event->event_ref() == point->event_ref());
    SHOW(event->payload()->name());
    SHOW(xptiLookupEvent(point->uid64()) == event);
    SHOW(xptiFindEvent(point->uid64()) == point->event_ref());
    SHOW(xptiLookupPayload(point->uid64())->line_no());
    show_metadata(point);

    SHOW(int(xptiSetTracepointScopeData(point)));
    SHOW(xptiGetTracepointScopeData() == point);
    xptiUnsetTracepointScopeData();
    SHOW(xptiGetTracepointScopeData() == nullptr);
    SHOW(int(xptiGetDefaultEventType()));
    SHOW(int(xptiGetDefaultTraceType()));
    SHOW(xptiGetDefaultStreamID() == xptiRegisterStream("xpti.framework"));
    SHOW(int(xptiDeleteTracepoint(point)));
    SHOW(int(xptiDeleteTracepoint(first)));
    xptiFrameworkFinalize();
}
