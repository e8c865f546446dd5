#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "unit/unit.h"
#include "xptifw/api.h"

enum {
    THREADS = 4,
    ROUNDS = 20000
};

static _Atomic long firsts, seconds;

static void first(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                  uint64_t instance, const void *data)
{
    (void)type, (void)parent, (void)event, (void)instance, (void)data;
    firsts++;
}

static void second(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                   uint64_t instance, const void *data)
{
    (void)type, (void)parent, (void)event, (void)instance, (void)data;
    seconds++;
}

static uint8_t fresh_stream(const char *name)
{
    firsts = seconds = 0;
    xptiForceSetTraceEnabled(true);
    return xptiRegisterStream(name);
}

static xpti_result begin(uint8_t stream)
{
    return xptiNotifySubscribers(stream, XPTI_FUNCTION_BEGIN, NULL, NULL, 1, "name");
}

static struct xpti_event *visit(const char *name, uint64_t *instance)
{
    struct xpti_payload payload = {.name = name, .flags = XPTI_HAS_NAME};
    return xptiMakeEvent(name, &payload, XPTI_ALGORITHM_EVENT, XPTI_ACTIVE, instance);
}

static void test_a_callback_hears_once_until_it_is_removed(void **state)
{
    (void)state;
    uint8_t stream = fresh_stream("once");
    assert_false(xptiCheckTraceEnabled(stream, 0));
    assert_int_equal(xptiRegisterCallback(stream, XPTI_FUNCTION_BEGIN, first), XPTI_SUCCESS);
    assert_int_equal(xptiRegisterCallback(stream, XPTI_FUNCTION_BEGIN, first), XPTI_DUPLICATE);
    assert_int_equal(xptiRegisterCallback(stream, XPTI_FUNCTION_BEGIN, second), XPTI_SUCCESS);
    assert_true(xptiCheckTraceEnabled(stream, 0));
    assert_false(xptiCheckTraceEnabled(stream, XPTI_FUNCTION_END));
    begin(stream);
    begin(xptiRegisterStream("another"));
    assert_int_equal(xptiUnregisterCallback(stream, XPTI_FUNCTION_BEGIN, first), XPTI_SUCCESS);
    assert_int_equal(xptiUnregisterCallback(stream, XPTI_FUNCTION_END, first), XPTI_NOT_FOUND);
    begin(stream);
    xptiFinalize("once");
    assert_false(xptiCheckTraceEnabled(stream, 0));
    begin(stream);
    assert_int_equal(firsts, 1);
    assert_int_equal(seconds, 2);
    assert_int_equal(xptiRegisterCallback(stream, XPTI_FUNCTION_BEGIN, first), XPTI_UNDELETE);
}

static void test_tools_do_not_hear_each_others_types(void **state)
{
    (void)state;
    uint8_t stream = fresh_stream("tools");
    uint16_t mine = xptiRegisterUserDefinedTracePoint("mine", 2);
    uint64_t instance;
    xptiRegisterCallback(stream, mine, first);
    xptiRegisterCallback(stream, xptiRegisterUserDefinedTracePoint("yours", 2), second);
    assert_int_equal(xptiNotifySubscribers(stream, mine, NULL, NULL, 1, ""), XPTI_INVALID_ARGUMENT);
    xptiNotifySubscribers(stream, mine, NULL, visit("tool", &instance), 1, NULL);
    assert_int_equal(firsts, 1);
    assert_int_equal(seconds, 0);
}

static void test_strings_and_objects_are_copied(void **state)
{
    (void)state;
    char bytes[1000] = "text", *stored;
    uint32_t string = xptiRegisterString(bytes, &stored);
    int32_t large = xptiRegisterObject(bytes, sizeof(bytes), XPTI_BINARY);
    assert_int_not_equal(xptiRegisterObject(bytes, sizeof(bytes), XPTI_STRING), large);
    assert_int_equal(xptiRegisterObject(bytes, sizeof(bytes), XPTI_BINARY), large);
    memset(bytes, 0, sizeof(bytes));
    assert_string_equal(xptiLookupString(string), "text");
    assert_string_equal(xptiLookupObject(large).data, "text");
    assert_int_equal(xptiLookupObject(large).size, sizeof(bytes));
    assert_null(xptiLookupString(UINT32_MAX));
    assert_null(xptiLookupObject(-1).data);
}

static void churn(void)
{
    uint64_t instance;
    struct xpti_event *event = visit("busy", &instance);
    xptiAddMetadata(event, "key", xptiRegisterObject("value", 5, XPTI_STRING));
    xptiReleaseEvent(event);
    xptiDeleteTracepoint(xptiCreateTracepoint("busy", "busy.c", 1, 1, NULL));
}

static void test_memory_does_not_grow_with_events(void **state)
{
    (void)state;
    churn();
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < ROUNDS; i++)
        churn();
    assert_true(mallinfo2().uordblks < before + ROUNDS);
}

static void *work(void *stream)
{
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t instance;
        xptiRegisterCallback(*(uint8_t *)stream, XPTI_FUNCTION_BEGIN, second);
        begin(*(uint8_t *)stream);
        xptiUnregisterCallback(*(uint8_t *)stream, XPTI_FUNCTION_BEGIN, second);
        visit("shared", &instance);
        churn();
    }
    return NULL;
}

static void test_threads_lose_nothing(void **state)
{
    (void)state;
    uint8_t stream = fresh_stream("threads");
    pthread_t threads[THREADS];
    xptiRegisterCallback(stream, XPTI_FUNCTION_BEGIN, first);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &stream), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(firsts, THREADS * ROUNDS);
    uint64_t instance;
    struct xpti_event *event = visit("shared", &instance);
    assert_int_equal(instance, THREADS * ROUNDS + 1);
    assert_ptr_equal(xptiFindEvent(event->unique_id), event);
    assert_string_equal(xptiQueryPayloadByUID(event->unique_id)->name, "shared");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_callback_hears_once_until_it_is_removed),
        cmocka_unit_test(test_tools_do_not_hear_each_others_types),
        cmocka_unit_test(test_strings_and_objects_are_copied),
        cmocka_unit_test(test_memory_does_not_grow_with_events),
        cmocka_unit_test(test_threads_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
