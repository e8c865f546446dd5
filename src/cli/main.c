#include <string.h>

#include "collector/collector.h"
#include "wire/ring.h"

int main(int argc, char **argv)
{
    (void)argv;
    return argc == 2 ? 0 : 2;
}
