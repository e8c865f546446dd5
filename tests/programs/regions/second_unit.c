#include <kernpath/kernpath.h>

#include "script.h"

void pop_in_second_unit(void)
{
    kernpath_region_pop();
}
