// SYCL work with known answers. The first argument picks a part, and tests find lines by their
// comments. It is one file because each compile takes ten seconds.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include <sycl/sycl.hpp>

class vadd;
class rounded;
class after_host_task;
class on_other_thread;
class after_accessor;
class tick;
namespace physics
{
template <typename Real, int Order> class step;
}

constexpr size_t COUNT = 256;
// A large prime, which the runtime rounds up in a wrapper around the kernel.
constexpr size_t ODD_COUNT = 10007;

struct negate {
    int *data;
    void operator()(sycl::id<1> i) const
    {
        data[i] = -data[i];
    }
};

[[gnu::noinline]] static int kernels(sycl::queue &queue)
{
    static int host[ODD_COUNT];
    int *data = sycl::malloc_device<int>(ODD_COUNT, queue);
    auto add = [=](sycl::id<1> i) { data[i] += 1; };
    queue.memcpy(data, host, sizeof(host));     // upload
    queue.memset(data, 0, COUNT * sizeof(int)); // clear
    for (int i = 0; i < 3; i++)
        queue.parallel_for<vadd>(COUNT, add); // named
    queue.submit([&](sycl::handler &group) {  // group
        group.single_task<physics::step<float, 2>>([=] { data[0] += 2; });
    });
    queue.parallel_for(COUNT, negate{data});                         // functor
    queue.parallel_for(COUNT, [=](sycl::id<1> i) { data[i] *= 2; }); // first lambda
    queue.parallel_for(COUNT, [=](sycl::id<1> i) { data[i] *= 3; }); // second lambda
    queue.parallel_for<rounded>(COUNT, add);                         // exact range
    queue.parallel_for<rounded>(ODD_COUNT, add);                     // odd range
    queue.parallel_for(ODD_COUNT, [=](auto i) { data[i] += 5; });    // odd lambda
    queue.memcpy(host, data, sizeof(int));                           // download
    queue.wait();                                                    // drain
    sycl::free(data, queue);
    return host[0];
}

static sycl::event host_task_until(sycl::queue &queue, std::atomic<bool> &is_open)
{
    return queue.submit([&](sycl::handler &group) {
        group.host_task([&] {
            while (!is_open)
                std::this_thread::yield();
        });
    });
}

// The runtime holds these kernels back, and enqueues them from a wait, its thread and a destructor.
[[gnu::noinline]] static int deferred()
{
    sycl::queue queue;
    std::atomic<bool> is_open[2] = {};
    sycl::event gate = host_task_until(queue, is_open[0]);
    sycl::event held = queue.single_task<after_host_task>(gate, [] {}); // behind a host task
    is_open[0] = true;
    held.wait();

    gate = host_task_until(queue, is_open[1]);
    held = queue.single_task<on_other_thread>(gate, [] {}); // never waited for
    is_open[1] = true;
    using status = sycl::info::event::command_execution_status;
    while (held.get_info<status>() != sycl::info::event_command_status::complete)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));

    sycl::buffer<int> buffer{1};
    {
        sycl::host_accessor lock{buffer};
        lock[0] = 1;
        queue.submit([&](sycl::handler &group) { // behind an accessor
            sycl::accessor value{buffer, group};
            group.single_task<after_accessor>([=] { value[0] += 1; });
        });
    } // release
    return sycl::host_accessor{buffer}[0];
}

[[gnu::noinline]] static int ticks(sycl::queue &queue, int count)
{
    for (int i = 1; i <= count; i++) {
        queue.single_task<tick>([] {}); // tick
        if (i % 1000 == 0 || i == count)
            queue.wait();
    }
    return count;
}

[[gnu::noinline]] static int threads(sycl::queue &queue, int count)
{
    std::thread others[3];
    for (std::thread &other : others)
        other = std::thread([&] { ticks(queue, count); });
    for (std::thread &other : others)
        other.join();
    return 3 * count;
}

[[gnu::noinline]] static int failure(sycl::queue &queue)
{
    try {
        sycl::nd_range<1> too_wide{1 << 20, 1 << 20};
        queue.parallel_for(too_wide, [](sycl::nd_item<1>) {}); // refused
    } catch (const sycl::exception &) {
        return ticks(queue, 1);
    }
    return 0;
}

int main(int argc, char **argv)
{
    std::string part = argc > 1 ? argv[1] : "kernels";
    int count = argc > 2 ? std::atoi(argv[2]) : 1;
    sycl::queue queue{sycl::property::queue::in_order{}};
    int result = part == "deferred"  ? deferred()
                 : part == "ticks"   ? ticks(queue, count)
                 : part == "threads" ? threads(queue, count)
                 : part == "failure" ? failure(queue)
                                     : kernels(queue);
    std::printf("%d\n", result);
}
