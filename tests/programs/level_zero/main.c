/* ze_scenes SCENE [NUMBER]: plays one scene, destroys all that it made, and prints "done". */
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

static const struct scene *find_scene(const char *name)
{
    const struct scene *const lists[] = {
        immediate_scenes, regular_scenes, counter_scenes,   memory_scenes,
        process_scenes,   hang_scenes,    violation_scenes, NULL};
    for (size_t i = 0; lists[i]; i++) {
        for (const struct scene *scene = lists[i]; scene->name; scene++) {
            if (strcmp(scene->name, name) == 0)
                return scene;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const struct scene *scene = argc > 1 ? find_scene(argv[1]) : NULL;
    if (!scene) {
        fputs("usage: ze_scenes SCENE [NUMBER]\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!gpu_find()) {
        puts("no device");
        return EXIT_SUCCESS;
    }
    gpu_open();
    scene->play(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    gpu_close();
    puts("done");
    return EXIT_SUCCESS;
}
