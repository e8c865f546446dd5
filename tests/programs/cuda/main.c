/* cuda_scenes SCENE [NUMBER]: plays one scene, and prints "done". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

int main(int argc, char **argv)
{
    const struct scene *const lists[] = {work_scenes, copy_scenes,    counted_scenes, graph_scenes,
                                         hang_scenes, process_scenes, sampled_scenes, NULL};
    for (size_t i = 0; argc > 1 && lists[i]; i++) {
        for (const struct scene *scene = lists[i]; scene->name; scene++) {
            if (strcmp(scene->name, argv[1]) != 0)
                continue;
            scene->play(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
            puts("done");
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: cuda_scenes SCENE [NUMBER]\n", stderr);
    return 2;
}
