#include "agent/stack/python_layout.h"

#include <stddef.h>

#include "base/macros.h"

#define NO PYTHON_ABSENT

/* clang-format off */
static const struct python_layout layouts[] = {
    /* version  object        thread         frame                      code                                      text */
    { 9, false, { 8, 16, 32}, {24, NO, 176}, {24, 32, 104, NO, NO, NO}, {112, 104, 40, 120,  NO,  NO,  NO,  NO}, {16, 32, 2, 48, 72}},
    {10, false, { 8, 16, 32}, {24, NO, 176}, {24, 32,  96, NO, NO, NO}, {112, 104, 40, 120,  NO,  NO,  NO,  NO}, {16, 32, 2, 48, 72}},
    {11, false, { 8, 16, 32}, {56,  8, 152}, {48, 32,  56, 69, 68, NO}, {128, 112, 72, 136, 184, 168,  NO,  NO}, {16, 32, 2, 48, 72}},
    {12, false, { 8, 16, 32}, {56,  0, 136}, { 8,  0,  56, 70, NO, NO}, {128, 112, 68, 136, 192, 176,  92,  NO}, {16, 32, 2, 40, 56}},
    {13, false, { 8, 16, 32}, {72, NO, 152}, { 8,  0,  56, 70, NO, NO}, {128, 112, 68, 136, 200, 184,  92,  NO}, {16, 32, 2, 40, 56}},
    {14, false, { 8, 16, 32}, {72, NO, 152}, { 8,  0,  56, 74, NO, NO}, {128, 112, 68, 136, 208, 192,  92,  NO}, {16, 32, 2, 40, 56}},
    {15, false, { 8, 16, 32}, {72, NO, 176}, { 8,  0,  56, 74, NO, NO}, {128, 112, 68, 136, 208, 192,  92,  NO}, {16, 32, 2, 40, 56}},
    {13, true,  {24, 32, 48}, {72, NO, 152}, { 8,  0,  56, 70, NO, NO}, {144, 128, 84, 152, 216, 200, 108,  NO}, {32, 48, 2, 56, 72}},
    {14, true,  {24, 32, 48}, {72, NO, 152}, { 8,  0,  56, 78, NO, 72}, {144, 128, 84, 152, 232, 208, 108, 224}, {32, 48, 8, 56, 72}},
};
/* clang-format on */

const struct python_layout *python_layout_find(unsigned minor, bool free_threaded)
{
    for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++)
        if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
            return &layouts[i];
    return NULL;
}
