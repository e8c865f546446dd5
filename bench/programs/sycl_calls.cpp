// sycl_calls queries|submissions COUNT
#include <cstdlib>
#include <cstring>

#include <sycl/sycl.hpp>

// One cheap adapter call each, so that the tracer sets the pace.
static bool query(sycl::queue &queue, long count)
{
    sycl::context context = queue.get_context();
    void *memory = sycl::malloc_device(1, queue);
    bool is_right = true;
    for (long i = 0; i < count; i++)
        is_right &= sycl::get_pointer_type(memory, context) == sycl::usm::alloc::device;
    sycl::free(memory, queue);
    return is_right;
}

// One more than asked for, so that every run compiles the kernel.
static void submit(sycl::queue &queue, long count)
{
    for (long i = 0; i <= count; i++) {
        queue.single_task<class empty>([] {});
        if (i % 1000 == 0)
            queue.wait();
    }
    queue.wait();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    sycl::queue queue{sycl::property::queue::in_order{}};
    if (std::strcmp(argv[1], "queries") == 0)
        return !query(queue, std::atol(argv[2]));
    submit(queue, std::atol(argv[2]));
}
