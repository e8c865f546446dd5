#include "fixture.h"

#include <glob.h>
#include <stdlib.h>

#include "base/system.h"
#include "trace/format.h"

struct place {
    size_t start, end, events;
    struct chunk_header header;
};

struct layout {
    struct place chunks[400];
    size_t count;
};

static struct layout layout_of(const struct buffer *file)
{
    struct layout layout = {0};
    for (size_t offset = SEGMENT_HEADER_SIZE; offset < file->size;) {
        assert_true(layout.count < ARRAY_LENGTH(layout.chunks));
        struct place *place = &layout.chunks[layout.count++];
        assert_true(chunk_header_parse(file->data + offset, &place->header));
        place->start = offset;
        place->end = offset += CHUNK_HEADER_SIZE + place->header.stored_size;
        place->events = place->header.kind >= CHUNK_EVENTS ? place->header.rows : 0;
    }
    return layout;
}

/* Writes a small, finished segment, and leaves it in `file`. */
static struct layout write_sample(struct fixture *fixture)
{
    begin_writing(fixture);
    trace_writer_add_notice(fixture->writer, &(struct trace_notice){"id", "message", 0});
    for (uint64_t round = 0; round < 2; round++) {
        add_random_events(fixture, 7, BASE_TIME + round * 1000, 1500);
        flush_as(fixture, round ? PROCESS_ENDED : PROCESS_RUNNING);
    }
    load_segment(fixture, 1);
    return layout_of(&fixture->file);
}

static const struct trace_process *read_all(struct fixture *fixture)
{
    const struct trace_process *process = reopen(fixture);
    scan_into_read(fixture, &everything);
    trace_reader_totals(fixture->reader);
    trace_reader_verify(fixture->reader);
    assert_ids_are_defined(fixture);
    return process;
}

TRACE_TEST(a_cut_at_any_byte_keeps_every_whole_chunk)
{
    struct layout layout = write_sample(fixture);
    stop_writing(fixture);
    size_t next = 0, whole = SEGMENT_HEADER_SIZE, events = 0, statuses = 0;
    for (size_t size = 0; size <= fixture->file.size; size++) {
        if (size == layout.chunks[next].end) {
            events += layout.chunks[next].events;
            statuses += layout.chunks[next++].header.kind == CHUNK_STATUS;
            whole = size;
        }
        store_segment(fixture, 1, size);
        const struct trace_process *process = read_all(fixture);
        assert_int_equal(fixture->read.count, events);
        assert_int_equal(process->damaged_bytes, size < whole ? SEGMENT_HEADER_SIZE : size - whole);
        assert_int_equal(process->status.state, statuses == 3 ? PROCESS_ENDED : PROCESS_ABANDONED);
        assert_totals_match(fixture, &fixture->read);
        if (events == fixture->written.count)
            assert_read_matches(fixture, &everything);
    }
}

TRACE_TEST(half_a_chunk_of_a_running_process_is_no_damage)
{
    struct layout layout = write_sample(fixture);
    for (size_t i = 2; i < layout.count; i++) {
        const size_t sizes[] = {layout.chunks[i].start + 1, layout.chunks[i].end - 1};
        for (size_t j = 0; j < ARRAY_LENGTH(sizes); j++) {
            store_segment(fixture, 1, sizes[j]);
            const struct trace_process *process = read_all(fixture);
            assert_int_equal(process->damaged_bytes, 0);
            assert_int_not_equal(process->status.state, PROCESS_ABANDONED);
        }
    }
}

static void flip_each_byte(struct fixture *fixture, const struct layout *layout, size_t chunks)
{
    size_t size = layout->chunks[chunks - 1].end, next = 0;
    struct place hit = {.end = SEGMENT_HEADER_SIZE};
    for (size_t offset = 0; offset < size; offset++) {
        if (offset == hit.end)
            hit = layout->chunks[next++];
        uint8_t bit = (uint8_t)(1 << offset % 8);
        fixture->file.data[offset] ^= bit;
        store_segment(fixture, 1, size);
        fixture->file.data[offset] ^= bit;

        const struct trace_process *process = read_all(fixture);
        assert_int_equal(process->damaged_bytes, hit.end - hit.start);
        assert_int_equal(fixture->read.count, fixture->written.count - hit.events);
        if (hit.header.kind < CHUNK_DEFINITIONS) {
            assert_read_matches(fixture, &everything);
            assert_totals_match(fixture, &fixture->written);
        }
    }
}

TRACE_TEST(a_flipped_bit_costs_only_its_chunk)
{
    struct layout layout = write_sample(fixture);
    stop_writing(fixture);
    flip_each_byte(fixture, &layout, layout.count);
    /* Without its end, the segment is walked. */
    flip_each_byte(fixture, &layout, layout.count - 1);
}

TRACE_TEST(bytes_lost_from_a_chunk_cost_only_that_chunk)
{
    struct layout layout = write_sample(fixture);
    stop_writing(fixture);
    AUTO_BUFFER struct buffer whole = {0};
    buffer_append(&whole, fixture->file.data, fixture->file.size);
    for (const struct place *hit = layout.chunks; hit < layout.chunks + layout.count; hit++) {
        fixture->file.size = hit->end - 3;
        buffer_append(&fixture->file, whole.data + hit->end, whole.size - hit->end);
        store_segment(fixture, 1, fixture->file.size);
        memcpy(fixture->file.data, whole.data, whole.size);
        assert_int_equal(read_all(fixture)->damaged_bytes, hit->end - hit->start - 3);
        assert_int_equal(fixture->read.count, fixture->written.count - hit->events);
    }
}

TRACE_TEST(a_long_stretch_of_zeros_is_stepped_over)
{
    struct layout layout = write_sample(fixture);
    stop_writing(fixture);
    size_t gap = layout.chunks[3].start, rest = fixture->file.size - gap;
    AUTO_BUFFER struct buffer tail = {0};
    buffer_append(&tail, fixture->file.data + gap, rest);
    /* The next header comes to lie on each side of the edge of the search's window. */
    for (size_t zeros = 7900; zeros < 8250; zeros++) {
        fixture->file.size = gap;
        memset(buffer_reserve(&fixture->file, zeros), 0, zeros);
        fixture->file.size += zeros;
        buffer_append(&fixture->file, tail.data, rest);
        store_segment(fixture, 1, fixture->file.size);
        assert_int_equal(read_all(fixture)->damaged_bytes, zeros);
        assert_read_matches(fixture, &everything);
    }
}

TRACE_TEST(an_earlier_segment_cut_between_chunks_is_damage)
{
    struct layout layout = write_sample(fixture);
    stop_writing(fixture);
    store_segment(fixture, 2, fixture->file.size);
    store_segment(fixture, 1, layout.chunks[3].end);
    assert_int_not_equal(reopen(fixture)->damaged_bytes, 0);
}

/* The checksums are made right again, so that the decoder itself meets the nonsense. */
TRACE_TEST(malformed_chunks_with_sound_checksums_read_safely)
{
    struct layout layout = write_sample(fixture);
    stop_writing(fixture);
    AUTO_BUFFER struct buffer whole = {0};
    buffer_append(&whole, fixture->file.data, fixture->file.size);
    uint64_t *seed = &fixture->seed;
    for (int round = 0; round < 3000; round++) {
        memcpy(fixture->file.data, whole.data, whole.size);
        struct place hit = layout.chunks[next_random(seed) % MAX_OF(layout.count, 1)];
        uint8_t *payload = fixture->file.data + hit.start + CHUNK_HEADER_SIZE;
        for (int change = 0; change <= round % 3; change++) {
            uint8_t value = (uint8_t)(next_random(seed) % (round % 2 ? 256 : 10));
            payload[next_random(seed) % MAX_OF(hit.header.stored_size, 1)] = value;
        }
        if (round % 16 == 0)
            hit.header.rows = (uint32_t)(next_random(seed) % 20);
        hit.header.checksum = format_checksum(payload, hit.header.stored_size);
        chunk_header_encode(&hit.header, fixture->file.data + hit.start);
        store_segment(fixture, 1, whole.size);

        assert_in_range(read_all(fixture)->status.state, PROCESS_RUNNING, PROCESS_ABANDONED);
        for (size_t i = 0; i < fixture->read.count; i++) {
            const struct trace_span *span = &fixture->read.items[i].span;
            assert_in_range(span->state, EVENT_DONE, EVENT_CARRIED);
            assert_true(span->state != EVENT_DONE || trace_span_has_end(span));
            assert_true(i == 0 || fixture->read.items[i - 1].span.start <= span->start);
        }
    }
}

static void cut_and_damage_each_chunk(struct fixture *fixture)
{
    struct layout layout = layout_of(&fixture->file);
    size_t all = 0, before = 0;
    for (size_t i = 0; i < layout.count; i++)
        all += layout.chunks[i].events;
    for (const struct place *hit = layout.chunks; hit < layout.chunks + layout.count; hit++) {
        size_t offset = hit->start + next_random(&fixture->seed) % (hit->end - hit->start);
        store_segment(fixture, 1, offset);
        read_all(fixture);
        assert_int_equal(fixture->read.count, before);
        before += hit->events;

        fixture->file.data[offset] ^= 1;
        store_segment(fixture, 1, fixture->file.size);
        fixture->file.data[offset] ^= 1;
        assert_int_equal(read_all(fixture)->damaged_bytes, hit->end - hit->start);
        assert_int_equal(fixture->read.count, all - hit->events);
    }
}

/* They have the kinds of chunk that the sample lacks. */
TRACE_TEST(small_traces_from_a_gpu_keep_every_whole_chunk)
{
    const size_t largest = 16384;
    glob_t segments;
    assert_int_equal(glob(FIXTURES "/*/*/00000001.segment", 0, NULL, &segments), 0);
    size_t tried = 0;
    for (size_t i = 0; i < segments.gl_pathc; i++) {
        fixture->file.size = 0;
        if (!system_read_regular_file(segments.gl_pathv[i], largest, &fixture->file))
            continue;
        cut_and_damage_each_chunk(fixture);
        tried++;
    }
    globfree(&segments);
    assert_true(tried > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(a_cut_at_any_byte_keeps_every_whole_chunk),
        TRACE_CASE(half_a_chunk_of_a_running_process_is_no_damage),
        TRACE_CASE(a_flipped_bit_costs_only_its_chunk),
        TRACE_CASE(bytes_lost_from_a_chunk_cost_only_that_chunk),
        TRACE_CASE(a_long_stretch_of_zeros_is_stepped_over),
        TRACE_CASE(an_earlier_segment_cut_between_chunks_is_damage),
        TRACE_CASE(malformed_chunks_with_sound_checksums_read_safely),
        TRACE_CASE(small_traces_from_a_gpu_keep_every_whole_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
