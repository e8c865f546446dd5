/*
 * The agent as an installable client driver, for loaders that ignore layers.
 *
 * The loader asks the agent for its platforms before it has handed any to the program. The agent
 * offers none. Instead it opens the drivers that the loader is about to open, and writes its hooks
 * into their dispatch tables.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/opencl/drivers.h"
#include "agent/opencl/route.h"
#include "agent/opencl/wrapped.h"

/* In the first slot, it says that the loader keeps the real table (cl_khr_icd2). */
#define LOADER_MANAGED_TAG UINT64_C(0x4F50454E434C3331)
#define SLOTS_BEFORE(name) (offsetof(cl_icd_dispatch, name) / sizeof(void *))

struct vendor {
    const cl_icd_dispatch *table;
    cl_icd_dispatch original;
};

/* Written by patch_vendors() alone. An entry is whole before the count includes it. */
static struct vendor vendors[OPENCL_MAX_VENDORS];
static atomic_size_t vendor_count;
static atomic_bool missed_a_vendor;

const cl_icd_dispatch *opencl_icd_original(const void *object)
{
    size_t count = object ? vendor_count : 0;
    for (size_t i = 0; i < count; i++) {
        if (vendors[i].table == opencl_dispatch_of(object))
            return &vendors[i].original;
    }
    return NULL;
}

bool opencl_icd_covers_all(void)
{
    return vendor_count && !missed_a_vendor;
}

bool opencl_icd_has_patched(void)
{
    return vendor_count;
}

static _Thread_local const struct vendor *chosen_vendor;
/* Written by patch_vendors() alone, before any table leads to it. */
static cl_icd_dispatch entry_points;

/* A vendor starts with its table, as its objects do. */
const void *opencl_icd_chosen_vendor(void)
{
    return chosen_vendor;
}

/* The arguments of this one function need not tell the vendor, so each vendor has its own entry. */
#define EACH_VENDOR(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define FROM_TYPE_ENTRY(index)                                                                     \
    static cl_context from_type_##index(                                                           \
        const cl_context_properties *properties, cl_device_type type,                              \
        void(CL_CALLBACK * notify)(const char *, const void *, size_t, void *), void *data,        \
        cl_int *error)                                                                             \
    {                                                                                              \
        chosen_vendor = &vendors[index];                                                           \
        cl_context context =                                                                       \
            entry_points.clCreateContextFromType(properties, type, notify, data, error);           \
        chosen_vendor = NULL;                                                                      \
        return context;                                                                            \
    }
#define FROM_TYPE_NAME(index) from_type_##index,
EACH_VENDOR(FROM_TYPE_ENTRY)

static cl_icd_dispatch entry_points_of(size_t vendor)
{
    static __typeof__(clCreateContextFromType) *const from_type[] = {EACH_VENDOR(FROM_TYPE_NAME)};
    cl_icd_dispatch table = entry_points;
    /* A loader answers these itself, and they name no vendor. */
    table.clGetPlatformIDs = NULL;
    table.clGetExtensionFunctionAddress = NULL;
    table.clUnloadCompiler = NULL;
    if (table.clCreateContextFromType)
        table.clCreateContextFromType = vendor < ARRAY_LENGTH(from_type) ? from_type[vendor] : NULL;
    return table;
}

/* Returns PROT_NONE when it cannot tell. */
static int protection_at(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return PROT_NONE;
    int protection = PROT_NONE;
    uintptr_t start, end;
    char mode[5];
    while (fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &start, &end, mode) == 3) {
        if (start <= (uintptr_t)address && (uintptr_t)address < end) {
            protection =
                PROT_READ | (mode[1] == 'w' ? PROT_WRITE : 0) | (mode[2] == 'x' ? PROT_EXEC : 0);
            break;
        }
    }
    fclose(maps);
    return protection;
}

/* A table may be constant, and may straddle two pages of different protection. */
static bool overwrite(char *to, const char *from, size_t size)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    while (size) {
        char *page = to - (uintptr_t)to % page_size;
        size_t part = MIN_OF(size, (size_t)(page + page_size - to));
        int protection = protection_at(page);
        if (mprotect(page, page_size, protection | PROT_READ | PROT_WRITE) != 0)
            return false;
        memcpy(to, from, part);
        if (protection != PROT_NONE)
            mprotect(page, page_size, protection);
        to += part;
        from += part;
        size -= part;
    }
    return true;
}

/* A driver's table may end with the last function of its version. */
static size_t slot_count_of(cl_platform_id platform)
{
    static const struct {
        const char *version;
        size_t slots;
    } older[] = {
        {"OpenCL 1.0", SLOTS_BEFORE(clGetDeviceIDsFromD3D10KHR)},
        {"OpenCL 1.1", SLOTS_BEFORE(clCreateSubDevicesEXT)},
        {"OpenCL 1.2", SLOTS_BEFORE(clGetDeviceIDsFromD3D11KHR)},
        {"OpenCL 2.0", SLOTS_BEFORE(clGetKernelSubGroupInfoKHR)},
        {"OpenCL 2.", SLOTS_BEFORE(clSetProgramReleaseCallback)},
    };
    char version[1024];
    if (opencl_dispatch_of(platform)->clGetPlatformInfo(platform, CL_PLATFORM_VERSION,
                                                        sizeof(version), version, NULL))
        return older[0].slots;
    for (size_t i = 0; i < ARRAY_LENGTH(older); i++) {
        if (strncmp(version, older[i].version, strlen(older[i].version)) == 0)
            return older[i].slots;
    }
    return OPENCL_SLOT_COUNT;
}

static bool patch_platform(cl_platform_id platform)
{
    if (opencl_icd_original(platform))
        return true;
    cl_icd_dispatch *table = opencl_dispatch_of(platform);
    if ((uintptr_t)table->clGetPlatformIDs == LOADER_MANAGED_TAG ||
        vendor_count == OPENCL_MAX_VENDORS)
        return false;

    size_t size = slot_count_of(platform) * sizeof(void *);
    struct vendor *vendor = &vendors[vendor_count];
    vendor->table = table;
    memcpy(&vendor->original, table, size);
    vendor_count++;

    void *patched[OPENCL_SLOT_COUNT], *hooks[OPENCL_SLOT_COUNT];
    memcpy(patched, &vendor->original, sizeof(patched));
    cl_icd_dispatch entries = entry_points_of((size_t)(vendor - vendors));
    memcpy(hooks, &entries, sizeof(hooks));
    for (size_t i = 0; i < OPENCL_SLOT_COUNT; i++) {
        if (patched[i] && hooks[i])
            patched[i] = hooks[i];
    }
    return overwrite((char *)table, (const char *)patched, size);
}

static cl_int offer_no_platform(cl_uint room, cl_platform_id *platforms, cl_uint *count);

/* The driver stays loaded: its table must outlive this. */
static void patch_driver(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return;
    void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    clIcdGetPlatformIDsKHR_fn get_platforms = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    if (!get_platforms || get_platforms == offer_no_platform)
        return;

    cl_platform_id platforms[OPENCL_MAX_VENDORS] = {0};
    cl_uint count = 0;
    if (get_platforms(0, NULL, &count) != CL_SUCCESS || count == 0 ||
        get_platforms(MIN_OF(count, OPENCL_MAX_VENDORS), platforms, NULL) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < OPENCL_MAX_VENDORS; i++) {
        if (platforms[i] && !patch_platform(platforms[i]))
            missed_a_vendor = true;
    }
}

static const void *_Atomic loader_code;

static void patch_vendors(void)
{
    if (!opencl_is_wanted())
        return;
    opencl_entry_points(&entry_points);
    opencl_visit_drivers(loader_code, patch_driver);
}

static cl_int offer_no_platform(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)room;
    (void)platforms;
    loader_code = __builtin_return_address(0);
    pthread_once(&once, patch_vendors);
    if (count)
        *count = 0;
    return CL_PLATFORM_NOT_FOUND_KHR;
}

AGENT_EXPORT void *clGetExtensionFunctionAddress(const char *func_name)
{
    bool is_known = func_name && strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0;
    return is_known ? (void *)offer_no_platform : NULL;
}
