/* For LD_AUDIT: makes the loader's own function that ZE_DOUBLE_FAIL names fail, however it is
 * found. */
#include <level_zero/ze_api.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static ze_result_t fail(void)
{
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

unsigned la_version(unsigned version)
{
    return version;
}

unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    return strstr(map->l_name, "libze_loader") ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym *sym, unsigned ndx, uintptr_t *refcook, uintptr_t *defcook,
                       unsigned *flags, const char *symname)
{
    (void)ndx, (void)refcook, (void)defcook, (void)flags;
    const char *failing = getenv("ZE_DOUBLE_FAIL");
    return failing && strcmp(symname, failing) == 0 ? (uintptr_t)fail : sym->st_value;
}
