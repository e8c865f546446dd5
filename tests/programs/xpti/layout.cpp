// Compiles only if kernpath's header, as ours.h with its functions renamed, agrees with oneAPI's.
#include "ours.h"

#include <xpti/xpti_trace_framework.h>

#define SAME(ours, mine, theirs, other)                                                            \
    static_assert(offsetof(ours, mine) == offsetof(xpti::theirs, other) &&                         \
                  sizeof(ours::mine) == sizeof(xpti::theirs::other))
#define EQUAL(ours, theirs) static_assert(ours == static_cast<int>(xpti::theirs))
#define TYPE(ours, theirs) EQUAL(ours, trace_point_type_t::theirs)

static_assert(sizeof(xpti_payload) == sizeof(xpti::payload_t));
SAME(xpti_payload, name, payload_t, name);
SAME(xpti_payload, stack_trace, payload_t, stack_trace);
SAME(xpti_payload, source_file, payload_t, source_file);
SAME(xpti_payload, line, payload_t, line_no);
SAME(xpti_payload, column, payload_t, column_no);
SAME(xpti_payload, code_pointer, payload_t, code_ptr_va);
SAME(xpti_payload, internal, payload_t, internal);
SAME(xpti_payload, flags, payload_t, flags);
SAME(xpti_payload, uid, payload_t, uid);

static_assert(offsetof(xpti_event, payload) ==
              offsetof(xpti::trace_event_data_t, reserved.payload));
static_assert(offsetof(xpti_event, metadata) ==
              offsetof(xpti::trace_event_data_t, reserved.metadata));
static_assert(sizeof(xpti_metadata) == sizeof(xpti::metadata_t));
SAME(xpti_event, unique_id, trace_event_data_t, unique_id);
SAME(xpti_event, data_id, trace_event_data_t, data_id);
SAME(xpti_event, instance_id, trace_event_data_t, instance_id);
SAME(xpti_event, event_type, trace_event_data_t, event_type);
SAME(xpti_event, activity_type, trace_event_data_t, activity_type);
SAME(xpti_event, source_id, trace_event_data_t, source_id);
SAME(xpti_event, target_id, trace_event_data_t, target_id);
SAME(xpti_event, user_data, trace_event_data_t, global_user_data);

static_assert(sizeof(xpti_function) == sizeof(xpti::function_with_args_t));
SAME(xpti_function, id, function_with_args_t, function_id);
SAME(xpti_function, name, function_with_args_t, function_name);
SAME(xpti_function, arguments, function_with_args_t, args_data);
SAME(xpti_function, result, function_with_args_t, ret_data);
SAME(xpti_function, user_data, function_with_args_t, user_data);

static_assert(sizeof(xpti_allocation) == sizeof(xpti::mem_alloc_data_t));
SAME(xpti_allocation, object, mem_alloc_data_t, mem_object_handle);
SAME(xpti_allocation, pointer, mem_alloc_data_t, alloc_pointer);
SAME(xpti_allocation, size, mem_alloc_data_t, alloc_size);
SAME(xpti_allocation, guard_size, mem_alloc_data_t, guard_zone_size);

static_assert(sizeof(xpti_object) == sizeof(xpti::object_data_t));
SAME(xpti_object, size, object_data_t, size);
SAME(xpti_object, data, object_data_t, data);
SAME(xpti_object, type, object_data_t, type);

TYPE(XPTI_GRAPH_CREATE, graph_create);
TYPE(XPTI_NODE_CREATE, node_create);
TYPE(XPTI_EDGE_CREATE, edge_create);
TYPE(XPTI_REGION_BEGIN, region_begin);
TYPE(XPTI_REGION_END, region_end);
TYPE(XPTI_TASK_BEGIN, task_begin);
TYPE(XPTI_TASK_END, task_end);
TYPE(XPTI_BARRIER_BEGIN, barrier_begin);
TYPE(XPTI_BARRIER_END, barrier_end);
TYPE(XPTI_SIGNAL, signal);
TYPE(XPTI_WAIT_BEGIN, wait_begin);
TYPE(XPTI_WAIT_END, wait_end);
TYPE(XPTI_FUNCTION_BEGIN, function_begin);
TYPE(XPTI_FUNCTION_END, function_end);
TYPE(XPTI_FUNCTION_WITH_ARGS_BEGIN, function_with_args_begin);
TYPE(XPTI_FUNCTION_WITH_ARGS_END, function_with_args_end);
TYPE(XPTI_MEM_ALLOC_BEGIN, mem_alloc_begin);
TYPE(XPTI_MEM_ALLOC_END, mem_alloc_end);
TYPE(XPTI_MEM_RELEASE_BEGIN, mem_release_begin);
TYPE(XPTI_MEM_RELEASE_END, mem_release_end);
TYPE(XPTI_MEMORY_OBJECT_CONSTRUCT, offload_alloc_memory_object_construct);
TYPE(XPTI_MEMORY_OBJECT_DESTRUCT, offload_alloc_memory_object_destruct);
TYPE(XPTI_MEMORY_OBJECT_ASSOCIATE, offload_alloc_memory_object_associate);
TYPE(XPTI_MEMORY_OBJECT_RELEASE, offload_alloc_memory_object_release);
TYPE(XPTI_ACCESSOR, offload_alloc_accessor);
TYPE(XPTI_QUEUE_CREATE, queue_create);
TYPE(XPTI_QUEUE_DESTROY, queue_destroy);
TYPE(XPTI_DIAGNOSTICS, diagnostics);

EQUAL(XPTI_SUCCESS, result_t::XPTI_RESULT_SUCCESS);
EQUAL(XPTI_FALSE, result_t::XPTI_RESULT_FALSE);
EQUAL(XPTI_FAIL, result_t::XPTI_RESULT_FAIL);
EQUAL(XPTI_DUPLICATE, result_t::XPTI_RESULT_DUPLICATE);
EQUAL(XPTI_NOT_FOUND, result_t::XPTI_RESULT_NOTFOUND);
EQUAL(XPTI_UNDELETE, result_t::XPTI_RESULT_UNDELETE);
EQUAL(XPTI_INVALID_ARGUMENT, result_t::XPTI_RESULT_INVALIDARG);
EQUAL(XPTI_HAS_NAME, payload_flag_t::NameAvailable);
EQUAL(XPTI_HAS_SOURCE_FILE, payload_flag_t::SourceFileAvailable);
EQUAL(XPTI_HAS_CODE_POINTER, payload_flag_t::CodePointerAvailable);
EQUAL(XPTI_HAS_LINE, payload_flag_t::LineInfoAvailable);
EQUAL(XPTI_HAS_COLUMN, payload_flag_t::ColumnInfoAvailable);
EQUAL(XPTI_HAS_STACK_TRACE, payload_flag_t::StackTraceAvailable);
EQUAL(XPTI_BINARY, metadata_type_t::binary);
EQUAL(XPTI_STRING, metadata_type_t::string);
EQUAL(XPTI_SIGNED, metadata_type_t::signed_integer);
EQUAL(XPTI_UNSIGNED, metadata_type_t::unsigned_integer);
EQUAL(XPTI_FLOATING, metadata_type_t::floating);
EQUAL(XPTI_BOOLEAN, metadata_type_t::boolean);
