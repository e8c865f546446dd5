/* kernpath doctor: what works on this machine, and how to fix what does not. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cupti_search.h"
#include "base/escape.h"
#include "base/hooks.h"
#include "base/intern.h"
#include "base/system.h"
#include "base/xpti.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "cli/options.h"
#include "cli/probe.h"
#include "cli/self_check.h"
#include "cli/server.h"
#include "export/html/document.h"

#define DRIVER_FIX "see what nvidia-smi says, and check CUDA_VISIBLE_DEVICES"

enum verdict {
    WORKS,
    /* Nothing is broken: the machine lacks it, or there is no telling. */
    NOTE,
    BROKEN,
};

struct doctor {
    const char *cupti_option, *check;
    /* NULL when there is none that loads. */
    char *agent;
    struct probed_devices cuda, level_zero, opencl;
    /* The real paths of the CUPTIs so far. */
    struct intern cupti_files;
    unsigned cupti_found, cupti_working;
    /* A bit for each enum source that can be recorded. */
    uint32_t ready;
};

static const struct option_spec options[] = {
    OPTION("cupti", OPTION_TEXT, struct doctor, cupti_option, .value = "PATH", .has_variable = true,
           .help = "try this CUPTI library, and no other"),
    OPTION("check", OPTION_TEXT, struct doctor, check, .value = "level-zero",
           .help = "record a program that times its own work, and compare; exit with 1 if the "
                   "two differ"),
    {0},
};

static const struct usage usage = {
    .synopsis = "[OPTIONS]",
    .description =
        "Says what can be recorded on this machine, and how to fix what cannot. Run it\n"
        "in the environment of the program: the same container, modules and virtualenv.\n",
    .options = options,
    .examples = "  kernpath doctor\n"
                "  srun --gpus=1 kernpath doctor --cupti /opt/cuda/lib64/libcupti.so.13\n",
};

static void say(enum verdict verdict, const char *fix, const char *format, ...) PRINTF_LIKE(3, 4);

static void say(enum verdict verdict, const char *fix, const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "problem"};
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    AUTO_BUFFER struct buffer printable = {0};
    escape_printable(&printable, buffer_text(&text), false);
    printf("  %-9s%s\n", labels[verdict], buffer_text(&printable));
    if (fix)
        printf("  %-9sfix: %s\n", "", fix);
}

static void load_agent(void *result, const char *path)
{
    (void)result;
    probe_symbol(probe_load(path), "InitializeInjectionNvtx2");
}

static void check_agent(struct doctor *doctor)
{
    puts("kernpath " KERNPATH_VERSION);
    AUTO_FREE char *path = NULL;
    struct error *error = installation_find_agent(&path);
    if (error) {
        say(BROKEN, NULL, "%s", error->message);
        error_destroy(error);
        return;
    }
    struct probe_outcome outcome;
    probe_run(load_agent, path, &outcome, sizeof(outcome));
    if (*outcome.problem) {
        say(BROKEN, "build kernpath on this system", "the agent does not load: %s",
            outcome.problem);
        return;
    }
    say(WORKS, NULL, "agent %s", path);
    doctor->agent = xstrdup(path);
}

/* Opens a source's section, and returns whether kernpath's own side of it is in order. */
static bool check_source(const struct doctor *doctor, enum source source, const char *title)
{
    printf("\n%s\n", title);
    const char *lack = installation_lacks(source);
    say(lack ? BROKEN : WORKS, NULL, "%s", lack ? lack : "built in");
    bool is_usable = !lack && doctor->agent;
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        if (hook->source != source)
            continue;
        AUTO_FREE char *conflict = hook_conflict(hook);
        AUTO_FREE char *others = hook_value_with(hook, NULL);
        if (conflict)
            say(BROKEN, NULL, "%s", conflict);
        else if (*others)
            say(NOTE, NULL, "%s has %s; kernpath adds itself", hook->variable, others);
        is_usable &= !conflict;
    }
    return is_usable;
}

static bool check_cupti(const struct cupti_candidate *candidate, void *context)
{
    struct doctor *doctor = context;
    int driver = doctor->cuda.driver_version;
    struct probed_cupti cupti;
    bool can_try = doctor->cuda.count && !cupti_is_too_new(candidate->major, driver);
    probe_cupti(candidate->path, can_try, &cupti);
    bool is_new = true;
    if (*cupti.outcome.library)
        intern_add(&doctor->cupti_files, cupti.outcome.library, strlen(cupti.outcome.library),
                   &is_new);
    if (!is_new || (!cupti.outcome.found && candidate->origin == CUPTI_FROM_LOADER))
        return false;

    doctor->cupti_found++;
    int major = cupti.version ? cupti_major_of(cupti.version, candidate->major) : candidate->major;
    if (cupti_is_too_new(major, driver))
        say(NOTE, NULL, "CUPTI %s is for CUDA %d, too new for the driver", candidate->path, major);
    else if (major && major < 12)
        say(NOTE, NULL, "CUPTI %s is older than CUDA 12", candidate->path);
    else if (*cupti.outcome.problem)
        say(NOTE, NULL, "CUPTI %s does not work: %s", candidate->path, cupti.outcome.problem);
    else if (!can_try)
        say(NOTE, NULL, "CUPTI %s loads; trying it takes a GPU", candidate->path);
    else
        say(WORKS, NULL, "CUPTI %s works (API version %u)%s", candidate->path, cupti.version,
            doctor->cupti_working++ ? "" : ", and is the first choice");
    return false;
}

static void check_driver(struct probed_devices *cuda)
{
    probe_cuda_devices(cuda);
    if (!cuda->outcome.found)
        say(NOTE, "if there is an NVIDIA GPU, install its driver; give a container --gpus all",
            "no driver: %s", cuda->outcome.problem);
    else if (*cuda->outcome.problem)
        say(BROKEN, DRIVER_FIX, "the driver does not work: %s", cuda->outcome.problem);
    else if (!cuda->count)
        say(BROKEN, DRIVER_FIX, "the driver %s has no device", cuda->outcome.library);
    else
        say(WORKS, NULL, "driver %s, for CUDA %d.%d", cuda->outcome.library,
            cuda->driver_version / 1000, cuda->driver_version % 1000 / 10);
    for (uint32_t i = 0; i < cuda->count; i++)
        say(WORKS, NULL, "device %u: %s", i, cuda->devices[i].name);
}

static void check_cuda(struct doctor *doctor)
{
    bool is_usable = check_source(doctor, SOURCE_CUDA, "CUDA");
    check_driver(&doctor->cuda);
    cupti_search(doctor->cupti_option, check_cupti, doctor);

    const char *fix = "install a CUDA toolkit or the nvidia-cuda-cupti package that is no newer "
                      "than the driver, or name a library with --cupti";
    if (!doctor->cupti_found)
        say(doctor->cuda.count ? BROKEN : NOTE, fix,
            "no CUPTI here, unless the program has its own");
    else if (doctor->cuda.count && !doctor->cupti_working)
        say(BROKEN, fix, "no CUPTI that was found works");
    if (is_usable && doctor->cupti_working)
        doctor->ready |= 1U << SOURCE_CUDA;
}

static bool check_level_zero_tracer(void)
{
    struct probe_outcome tracer;
    probe_level_zero_tracer(&tracer);
    if (*tracer.problem)
        say(BROKEN, "install the libze_tracing_layer.so.1 that belongs to the loader",
            "the loader cannot trace: %s", tracer.problem);
    else if (!hooks_find_level_zero_driver())
        say(NOTE, "add --sources auto,level-zero", "the driver is where `record` does not look");
    return !*tracer.problem;
}

static void check_level_zero(struct doctor *doctor)
{
    bool is_usable = check_source(doctor, SOURCE_LEVEL_ZERO, "Level Zero");
    say(NOTE, NULL,
        "this source has not run on Intel hardware; 'kernpath doctor --check level-zero' tests it");
    struct probed_devices *found = &doctor->level_zero;
    probe_level_zero_devices(found);
    if (!found->outcome.found) {
        say(NOTE, "if there is an Intel GPU, install libze1", "no loader: %s",
            found->outcome.problem);
        return;
    }
    if (*found->outcome.library)
        say(WORKS, NULL, "loader %s", found->outcome.library);
    for (uint32_t i = 0; i < found->count; i++)
        say(WORKS, NULL, "device %u: %s", i, found->devices[i].name);
    if (*found->outcome.problem)
        say(BROKEN, "update the GPU's driver", "the driver does not work: %s",
            found->outcome.problem);
    else if (!found->count)
        say(NOTE, "if there is an Intel GPU, install its driver and join the group `render`",
            "no device");
    else if (is_usable && check_level_zero_tracer())
        doctor->ready |= 1U << SOURCE_LEVEL_ZERO;
}

static bool check_opencl_hooks(const char *agent)
{
    if (probe_opencl_hook("OPENCL_LAYERS", agent)) {
        say(WORKS, NULL, "the loader honours layers");
        return true;
    }
    if (probe_opencl_hook("OCL_ICD_FILENAMES", agent)) {
        say(WORKS, NULL, "the loader ignores layers, and takes the agent as an ICD");
        return true;
    }
    say(BROKEN, "put ocl-icd 2.3 or later first on LD_LIBRARY_PATH",
        "the loader ignores both OPENCL_LAYERS and OCL_ICD_FILENAMES");
    return false;
}

static void check_opencl(struct doctor *doctor)
{
    bool is_usable = check_source(doctor, SOURCE_OPENCL, "OpenCL");
    struct probed_devices *opencl = &doctor->opencl;
    probe_opencl_devices(opencl);
    if (!opencl->outcome.found) {
        say(NOTE, "install ocl-icd-libopencl1", "no loader: %s", opencl->outcome.problem);
        return;
    }
    if (*opencl->outcome.library)
        say(WORKS, NULL, "loader %s", opencl->outcome.library);
    for (uint32_t i = 0; i < opencl->count; i++)
        say(WORKS, NULL, "device %u: %s, on %s", i, opencl->devices[i].name,
            opencl->devices[i].platform);
    if (*opencl->outcome.problem)
        say(BROKEN, "find the faulty driver in /etc/OpenCL/vendors, and update or remove it",
            "a platform does not work: %s", opencl->outcome.problem);
    else if (!opencl->count)
        say(NOTE, "install the GPU's OpenCL driver, or pocl-opencl-icd for the CPU", "no device");
    else if (is_usable && check_opencl_hooks(doctor->agent))
        doctor->ready |= 1U << SOURCE_OPENCL;
}

/* The program brings its runtime, so only kernpath's side can be checked. */
static void check_sycl(struct doctor *doctor)
{
    bool is_usable = check_source(doctor, SOURCE_SYCL, "SYCL");
    say(NOTE, NULL, "kernels come from the backend; --sources=auto,sycl adds the runtime's calls");
#if HAVE_UR
    say(WORKS, NULL, "Unified Runtime's arguments are decoded from ur_api.h where it matches");
#else
    say(NOTE, "to have them decoded, and faster, build kernpath with icpx on the PATH",
        "built without ur_api.h: Unified Runtime's arguments show as the text that it prints");
#endif
    if (is_usable && xpti_is_enabled_by_environment())
        doctor->ready |= 1U << SOURCE_SYCL;
    else if (is_usable)
        say(BROKEN, "unset it", XPTI_ENABLE_VARIABLE " turns the runtime's streams off");
}

static void check_page(void)
{
    printf("\nThe page\n");
    struct error *error = document_check();
    if (!error)
        error = server_check();
    say(error ? NOTE : WORKS, NULL, "%s", error ? error->message : "built in, and can be served");
    error_destroy(error);
}

static void print_conclusion(const struct doctor *doctor)
{
    AUTO_BUFFER struct buffer ready = {0};
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        if (doctor->ready & 1U << source)
            buffer_append_item(&ready, ", ", source_name(source));
    }
    printf("\nReady to record: %s\n", ready.size ? buffer_text(&ready) : "nothing");
}

static struct error *run(int argc, char **argv, int *status)
{
    struct doctor doctor = {0};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &doctor, &operands));
    if (operands.helped)
        return NULL;
    if (operands.count)
        return error_create("doctor takes no arguments; see 'kernpath doctor --help'");
    if (doctor.check && strcmp(doctor.check, source_name(SOURCE_LEVEL_ZERO)) != 0)
        return error_create("--check takes level-zero, not '%s'", doctor.check);
    if (doctor.check)
        return self_check_level_zero(status);

    check_agent(&doctor);
    if (system_variable("KERNPATH_OUTPUT"))
        say(NOTE, NULL, "KERNPATH_OUTPUT is set, to %s", system_variable("KERNPATH_OUTPUT"));
    check_cuda(&doctor);
    check_level_zero(&doctor);
    check_opencl(&doctor);
    if (check_source(&doctor, SOURCE_NVTX, "NVTX"))
        doctor.ready |= 1U << SOURCE_NVTX;
    check_sycl(&doctor);
    check_page();
    print_conclusion(&doctor);
    free(doctor.agent);
    intern_deinit(&doctor.cupti_files);
    return NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what works on this machine, and how to fix what does not",
    .error_status = EXIT_BAD_INPUT,
    .run = run,
};
