/* NVTX with no GPU API beside it. It prints what push and pop return. */
#include <malloc.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library.h"
#include "scenario.h"

#define MESSAGE(type, member, value)                                                               \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,                                             \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,                               \
                              .messageType = NVTX_MESSAGE_TYPE_##type,                             \
                              .message.member = (value)})
#define NARROW(text) MESSAGE(ASCII, ascii, text)
#define WIDE(text) MESSAGE(UNICODE, unicode, text)
#define REGISTERED(handle) MESSAGE(REGISTERED, registered, handle)

static void show(int level)
{
    printf("%d ", level);
}

static void nested(void)
{
    show(nvtxRangePop());
    show(nvtxRangePushA("outer"));
    for (int i = 0; i < 3; i++) {
        show(library_push("inner"));
        show(nvtxRangePop());
    }
    show(nvtxRangePop());
    show(nvtxRangePop());
}

static void domains(void)
{
    nvtxDomainHandle_t solver = nvtxDomainCreateA("solver"), io = nvtxDomainCreateW(L"io");
    show(nvtxRangePushA("default"));
    show(nvtxDomainRangePushEx(solver, NARROW("solve")));
    show(nvtxDomainRangePushEx(solver, NARROW("sweep")));
    show(nvtxDomainRangePop(io));
    show(nvtxDomainRangePop(NULL));
    show(nvtxDomainRangePushEx(io, NARROW("write")));
    show(nvtxDomainRangePop(solver));
    show(nvtxDomainRangePop(nvtxDomainCreateA("solver")));
    show(nvtxDomainRangePop(io));
    nvtxDomainDestroy(io);
}

static void every_form(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("domain");
    char changing[] = "registered";
    nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(domain, changing);
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(domain, L"registered wide");
    changing[0] = 'X';
    nvtxMarkA("mark");
    nvtxMarkW(L"mark wide");
    nvtxMarkEx(NARROW("mark attributes"));
    nvtxDomainMarkEx(domain, REGISTERED(wide));
    nvtxRangeEnd(nvtxRangeStartA("start"));
    nvtxRangeEnd(nvtxRangeStartW(L"start wide"));
    nvtxRangeEnd(nvtxRangeStartEx(WIDE(L"start attributes")));
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, REGISTERED(narrow)));
    nvtxRangePushW(L"\u00e9\u4e16\U0001F600\xd800");
    nvtxRangePop();
    nvtxRangePushEx(NARROW("push attributes"));
    nvtxRangePop();
    nvtxNameCategoryA(1, "ignored");
}

static void *end_range(void *id)
{
    show(nvtxRangePop());
    show(nvtxRangePushA("worker"));
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    show(nvtxRangePop());
    return NULL;
}

static void threads(void)
{
    nvtxRangePushA("main");
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    pthread_t worker;
    pthread_create(&worker, NULL, end_range, &id);
    pthread_join(worker, NULL);
    show(nvtxRangePop());
}

static void careless(void)
{
    nvtxRangePushA("whole");
    nvtxRangeEnd(0);
    nvtxRangeEnd(12345);
    nvtxRangeEnd(UINT64_C(1) << 63);
    show(nvtxRangePushA(NULL));
    show(nvtxRangePushW(NULL));
    show(nvtxRangePushEx(NULL));
    show(nvtxRangePushEx(REGISTERED(NULL)));
    for (int i = 0; i < 4; i++)
        nvtxRangePop();
    if (fork() == 0) {
        _exit(nvtxRangePop());
    }
    wait(NULL);
    nvtxMarkA("still inside");
    nvtxRangePop();
    nvtxRangePushA("left open");
}

static _Atomic int has_registered;

static void *register_often(void *unused)
{
    for (;; has_registered = 1)
        nvtxDomainRegisterStringA(NULL, "again");
    return unused;
}

static void forks(void)
{
    pthread_t other;
    nvtxRangePushA("parent");
    pthread_create(&other, NULL, register_often, NULL);
    /* Until then it allocates, and a fork can leave ASan's allocator locked in the child. */
    while (!has_registered)
        usleep(1000);
    for (int i = 0; i < 5; i++) {
        if (fork() == 0) {
            nvtxRangePushEx(REGISTERED(nvtxDomainRegisterStringA(NULL, "child")));
            nvtxRangePop();
            exit(0);
        }
        wait(NULL);
    }
    nvtxRangePop();
}

/* Prints a line, waits for one, makes five bursts of marks, and prints another. */
static void bursts(void)
{
    char name[32];
    nvtxMarkA("ready");
    puts("0");
    fflush(stdout);
    getchar();
    for (int i = 0; i < 5000; i++) {
        snprintf(name, sizeof(name), "%u", (unsigned)i * 2654435761U);
        nvtxMarkA(name);
        if (i % 1000 == 999)
            usleep(300000);
    }
    puts("0");
    fflush(stdout);
}

static void too_deep(void)
{
    for (int i = 0; i < 130; i++)
        nvtxRangePushA("level");
    while (nvtxRangePop() > 0)
        ;
}

static void odd_names(void)
{
    static char narrow[100000];
    static wchar_t wide[100000];
    for (size_t i = 0; i + 1 < sizeof(narrow); i++) {
        narrow[i] = 'n';
        wide[i] = L'w';
    }
    nvtxRangeEnd(nvtxRangeStartA("a \"b\", c\\d\n<e>\033[31m"));
    nvtxRangeEnd(nvtxRangeStartA("bad \xff\xfe bytes"));
    nvtxRangeEnd(nvtxRangeStartA(narrow));
    nvtxRangeEnd(nvtxRangeStartW(wide));
}

static size_t heap_size(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Prints by how many bytes the heap grew. */
static void unique_names(void)
{
    char name[32];
    nvtxMarkA("warm");
    size_t before = heap_size();
    for (int i = 0; i < 20000; i++) {
        snprintf(name, sizeof(name), "step %d", i);
        nvtxRangePushA(name);
        nvtxRangePop();
    }
    printf("%ld\n", (long)(heap_size() - before));
}

/* 40 MB of them. Prints by how many bytes the heap grew. */
static void unique_registered_names(void)
{
    char name[4001];
    nvtxStringHandle_t first = nvtxDomainRegisterStringA(NULL, "first"), last = NULL;
    size_t before = heap_size();
    for (int i = 0; i < 10000; i++) {
        snprintf(name, sizeof(name), "%4000d", i);
        last = nvtxDomainRegisterStringA(NULL, name);
    }
    nvtxMarkEx(REGISTERED(first));
    nvtxMarkEx(REGISTERED(last));
    printf("%ld\n", (long)(heap_size() - before));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(nested),
        SCENARIO(domains),
        SCENARIO(every_form),
        SCENARIO(threads),
        SCENARIO(careless),
        SCENARIO(forks),
        SCENARIO(bursts),
        SCENARIO(too_deep),
        SCENARIO(odd_names),
        SCENARIO(unique_names),
        SCENARIO(unique_registered_names),
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
