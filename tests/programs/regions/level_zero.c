#include <string.h>

#include "gpu.h"
#include "script.h"

static ze_command_list_handle_t list;
static ze_kernel_handle_t increment, other;

void device_open(void)
{
    EXPECT(gpu_find());
    gpu_open();
    list = make_immediate_list(ANY_ORDER);
    increment = make_kernel("increment");
    other = make_kernel("other");
}

void device_wait(void)
{
    if (list)
        finish(list);
}

bool device_do(const char *word, long number)
{
    bool is_other = strcmp(word, "other") == 0;
    if (!is_other && strcmp(word, "launch") != 0)
        return false;
    for (long i = 0; i < number; i++)
        launch(list, is_other ? other : increment, 1, NULL, NULL);
    return true;
}
