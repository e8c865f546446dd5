/* Built against one Python's headers: prints each offset that the agent's table has wrong. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define MINOR PY_MINOR_VERSION
#if MINOR >= 14
#include <internal/pycore_interpframe_structs.h>
#elif MINOR >= 11
#include <internal/pycore_frame.h>
#endif

#include "agent/stack/python_layout.h"

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

#define SAME(ours, theirs)                                                                         \
    if ((size_t)(ours) != (size_t)(theirs))                                                        \
    printf("%s is %zu, not %zu\n", #ours, (size_t)(theirs), (size_t)(ours))

static void check_objects(const struct python_layout *layout)
{
    SAME(layout->object.type, offsetof(PyObject, ob_type));
    SAME(layout->object.size, offsetof(PyVarObject, ob_size));
    SAME(layout->object.bytes_data, offsetof(PyBytesObject, ob_sval));
    SAME(layout->text.length, offsetof(PyASCIIObject, length));
    SAME(layout->text.state, offsetof(PyASCIIObject, state));
    SAME(layout->text.ascii_data, sizeof(PyASCIIObject));
    SAME(layout->text.compact_data, sizeof(PyCompactUnicodeObject));
    static const PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    uint32_t state;
    memcpy(&state, &text.state, sizeof(state));
    SAME((1 | 8 | 16) << layout->text.kind_shift, state);
}

static void check_thread(const struct python_layout *layout)
{
    SAME(PYTHON_THREAD_PREVIOUS, offsetof(PyThreadState, prev));
    SAME(PYTHON_THREAD_NEXT, offsetof(PyThreadState, next));
    SAME(layout->thread.pthread, offsetof(PyThreadState, thread_id));
#if MINOR >= 13
    SAME(layout->thread.frame, offsetof(PyThreadState, current_frame));
#elif MINOR >= 11
    SAME(layout->thread.frame, offsetof(PyThreadState, cframe));
    SAME(layout->thread.cframe_frame, offsetof(_PyCFrame, current_frame));
#else
    SAME(layout->thread.frame, offsetof(PyThreadState, frame));
#endif
}

static void check_frame(const struct python_layout *layout)
{
#if MINOR >= 11
    SAME(layout->frame.previous, offsetof(_PyInterpreterFrame, previous));
    SAME(layout->frame.owner, offsetof(_PyInterpreterFrame, owner));
    SAME(PYTHON_OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(PYTHON_OWNER_SHIM, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if MINOR >= 13
    SAME(layout->frame.code, offsetof(_PyInterpreterFrame, f_executable));
    SAME(layout->frame.instruction, offsetof(_PyInterpreterFrame, instr_ptr));
#elif MINOR >= 11
    SAME(layout->frame.code, offsetof(_PyInterpreterFrame, f_code));
    SAME(layout->frame.instruction, offsetof(_PyInterpreterFrame, prev_instr));
#else
    SAME(layout->frame.previous, offsetof(PyFrameObject, f_back));
    SAME(layout->frame.code, offsetof(PyFrameObject, f_code));
    SAME(layout->frame.instruction, offsetof(PyFrameObject, f_lasti));
#endif
#if MINOR == 11
    SAME(layout->frame.is_entry, offsetof(_PyInterpreterFrame, is_entry));
#endif
#if MINOR >= 14 && FREE_THREADED
    SAME(layout->frame.bytecode_copy, offsetof(_PyInterpreterFrame, tlbc_index));
    SAME(layout->code.bytecode_copies, offsetof(PyCodeObject, co_tlbc));
    SAME(PYTHON_BYTECODE_COPIES_ITEMS, offsetof(_PyCodeArray, entries));
#endif
}

static void check_code(const struct python_layout *layout)
{
    SAME(layout->code.file, offsetof(PyCodeObject, co_filename));
    SAME(layout->code.first_line, offsetof(PyCodeObject, co_firstlineno));
#if MINOR >= 10
    SAME(layout->code.line_table, offsetof(PyCodeObject, co_linetable));
#else
    SAME(layout->code.line_table, offsetof(PyCodeObject, co_lnotab));
#endif
#if MINOR >= 11
    SAME(layout->code.name, offsetof(PyCodeObject, co_qualname));
    SAME(layout->code.bytecode, offsetof(PyCodeObject, co_code_adaptive));
    SAME(layout->code.first_traceable, offsetof(PyCodeObject, _co_firsttraceable));
#else
    SAME(layout->code.name, offsetof(PyCodeObject, co_name));
#endif
#if MINOR >= 12
    SAME(layout->code.version, offsetof(PyCodeObject, co_version));
#endif
}

int main(void)
{
    const struct python_layout *layout = python_layout_find(MINOR, FREE_THREADED);
    if (!layout)
        return 1;
    check_objects(layout);
    check_thread(layout);
    check_frame(layout);
    check_code(layout);
    return 0;
}
