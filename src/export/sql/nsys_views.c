/*
 * Names, numbers and labels are those of Nsight Systems 2025.3, schema 3.20. A column that a trace
 * does not have is null, as nsys's own queries expect all of them. A view has no rowid of itself,
 * and those queries use it, so it is the last column.
 */
#include "export/sql/nsys_views.h"

// clang-format off
#define TEXT_OF(column) "(SELECT value FROM strings WHERE id = " column ")"

/* nsys has a machine's number in the top bits. The process's stands there, since pids repeat. */
#define GLOBAL_PID "(((process_id + 1) << 48) | ((pid & 0xffffff) << 24))"
#define GLOBAL_TID "(" GLOBAL_PID " | (coalesce(tid, 0) & 0xffffff))"

#define WORK_COLUMNS                                                                               \
    "start_ns AS start, end_ns AS end, device AS deviceId, context AS contextId,\n"                \
    "  NULL AS greenContextId, stream AS streamId, call_id AS correlationId,\n"                    \
    "  " GLOBAL_PID " AS globalPid"

#define MEMORY_KIND(column)                                                                        \
    "CASE " TEXT_OF(column) " WHEN 'pageable' THEN 0 WHEN 'pinned' THEN 1\n"                       \
    "    WHEN 'device' THEN 2 WHEN 'pool' THEN 2 WHEN 'mapped' THEN 2 WHEN 'array' THEN 3\n"       \
    "    WHEN 'managed' THEN 4 ELSE 7 END"

#define IS_ARRAY(column) "(" TEXT_OF(column) " IS 'array')"

/* The columns of NVTX_EVENTS after its first three. */
#define NVTX_COLUMNS(text)                                                                         \
    "NULL AS rangeId, NULL AS category, NULL AS color,\n"                                          \
    "  " TEXT_OF(text) " AS text, " GLOBAL_TID " AS globalTid,\n"                                  \
    "  NULL AS endGlobalTid, NULL AS textId, coalesce(domain, 0) AS domainId,\n"                   \
    "  NULL AS uint64Value, NULL AS int64Value, NULL AS doubleValue, NULL AS uint32Value,\n"       \
    "  NULL AS int32Value, NULL AS floatValue, NULL AS jsonTextId, NULL AS jsonText,\n"            \
    "  NULL AS binaryData"

static const struct {
    const char *name, *definition;
} views[] = {
    {"StringIds", "SELECT id, value FROM strings"},

    {"CUPTI_ACTIVITY_KIND_KERNEL",
     "SELECT " WORK_COLUMNS ",\n"
     "  name AS demangledName, short_name AS shortName, symbol AS mangledName,\n"
     "  NULL AS launchType, NULL AS cacheConfig, registers AS registersPerThread,\n"
     "  grid_x AS gridX, grid_y AS gridY, grid_z AS gridZ,\n"
     "  block_x AS blockX, block_y AS blockY, block_z AS blockZ,\n"
     "  static_shared_bytes AS staticSharedMemory, dynamic_shared_bytes AS dynamicSharedMemory,\n"
     "  local_bytes AS localMemoryPerThread, NULL AS localMemoryTotal, NULL AS gridId,\n"
     "  NULL AS sharedMemoryExecuted, NULL AS sharedMemoryLimitConfig, graph AS graphId,\n"
     "  rowid AS rowid\n"
     "FROM stored_kernels WHERE start_ns IS NOT NULL"},

    {"CUPTI_ACTIVITY_KIND_MEMCPY",
     "SELECT " WORK_COLUMNS ", bytes,\n"
     "  CASE " TEXT_OF("direction") "\n"
     "    WHEN 'h2d' THEN 1 + 2 * " IS_ARRAY("to_memory") "\n"
     "    WHEN 'd2h' THEN 2 + 2 * " IS_ARRAY("from_memory") "\n"
     "    WHEN 'd2d' THEN 8 - " IS_ARRAY("to_memory") "\n"
     "      - 2 * " IS_ARRAY("from_memory") "\n"
     "    WHEN 'h2h' THEN 9 WHEN 'p2p' THEN 10 ELSE 0 END AS copyKind,\n"
     "  NULL AS deprecatedSrcId,\n"
     "  " MEMORY_KIND("from_memory") " AS srcKind,\n"
     "  " MEMORY_KIND("to_memory") " AS dstKind,\n"
     "  NULL AS srcDeviceId, NULL AS srcContextId, NULL AS dstDeviceId, NULL AS dstContextId,\n"
     "  NULL AS migrationCause, NULL AS virtualAddress, NULL AS copyCount, graph AS graphId,\n"
     "  rowid AS rowid\n"
     "FROM stored_copies WHERE start_ns IS NOT NULL AND " TEXT_OF("direction") " IS NOT 'set'"},

    {"CUPTI_ACTIVITY_KIND_MEMSET",
     "SELECT " WORK_COLUMNS ", NULL AS value, bytes,\n"
     "  " MEMORY_KIND("to_memory") " AS memKind, graph AS graphId, rowid AS rowid\n"
     "FROM stored_copies WHERE start_ns IS NOT NULL AND " TEXT_OF("direction") " = 'set'"},

    /* A trace has a result's name, and not its number. */
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     "SELECT start_ns AS start, end_ns AS end,\n"
     "  CASE " TEXT_OF("source") " WHEN 'cuda'\n"
     "    THEN " TEXT_OF("name") " NOT LIKE '%cuda%' END AS eventClass,\n"
     "  " GLOBAL_TID " AS globalTid, call_id AS correlationId, name AS nameId,\n"
     "  -(" TEXT_OF("outcome") " IN ('failed', 'not-ready')) AS returnValue,\n"
     "  NULL AS callchainId, rowid AS rowid\n"
     "FROM stored_api_calls WHERE end_ns IS NOT NULL"},

    /* 59 is a pushed range, 34 a mark, and 75 gives a domain's name to each process. */
    {"NVTX_EVENTS",
     "SELECT start_ns AS start, end_ns AS end, 59 AS eventType, " NVTX_COLUMNS("name") ",\n"
     "  3 * rowid AS rowid FROM stored_regions\n"
     "UNION ALL SELECT start_ns, NULL, 34, " NVTX_COLUMNS("name") ",\n"
     "  3 * rowid + 1 FROM stored_marks\n"
     "UNION ALL SELECT min(start_ns), NULL, 75, " NVTX_COLUMNS("domain") ",\n"
     "  3 * place + 2 FROM (\n"
     "    SELECT start_ns, process_id, pid, tid, domain, rowid AS place FROM stored_regions\n"
     "    UNION ALL SELECT start_ns, process_id, pid, tid, domain, -rowid FROM stored_marks)\n"
     "  WHERE domain IS NOT NULL GROUP BY process_id, domain"},

    {"ThreadNames",
     "SELECT name AS nameId, NULL AS priority, " GLOBAL_TID " AS globalTid\n"
     "FROM stored_threads WHERE name IS NOT NULL"},

    {"TARGET_INFO_GPU",
     "SELECT device AS id, name, memory_bytes AS totalMemory,\n"
     "  memory_bytes_per_second AS memoryBandwidth, clock_hz AS clockRate, units AS smCount,\n"
     "  uuid, compute_major AS computeMajor, compute_minor AS computeMinor\n"
     "FROM devices"},

    {"TARGET_INFO_SESSION_START_TIME",
     "SELECT base_time AS utcEpochNs,\n"
     "  strftime('%Y-%m-%dT%H:%M:%S', base_time / 1000000000, 'unixepoch') AS utcTime\n"
     "FROM about"},

    {"ENUM_CUDA_MEMCPY_OPER",
     "SELECT column1 AS id, 'CUDA_MEMCPY_KIND_' || column2 AS name, column3 AS label FROM (VALUES\n"
     "  (0, 'UNKNOWN', 'Unknown'), (1, 'HTOD', 'Host-to-Device'), (2, 'DTOH', 'Device-to-Host'),\n"
     "  (3, 'HTOA', 'Host-to-Array'), (4, 'ATOH', 'Array-to-Host'),\n"
     "  (5, 'ATOA', 'Array-to-Array'), (6, 'ATOD', 'Array-to-Device'),\n"
     "  (7, 'DTOA', 'Device-to-Array'), (8, 'DTOD', 'Device-to-Device'),\n"
     "  (9, 'HTOH', 'Host-to-Host'), (10, 'PTOP', 'Peer-to-Peer'))"},

    {"ENUM_CUDA_MEM_KIND",
     "SELECT column1 AS id, 'CUDA_MEMOPR_MEMORY_KIND_' || upper(column2) AS name,\n"
     "  column2 AS label FROM (VALUES (0, 'Pageable'), (1, 'Pinned'), (2, 'Device'),\n"
     "  (3, 'Array'), (4, 'Managed'), (7, 'Unknown'))"},
};
// clang-format on

void nsys_views_append(struct buffer *sql)
{
    for (size_t i = 0; i < ARRAY_LENGTH(views); i++)
        buffer_printf(sql, "CREATE VIEW %s AS\n%s;\n", views[i].name, views[i].definition);
}
