// queue [in-order] [profiled]: SYCL copies, a fill and kernels. Only the bytes' moves are checked,
// because the driver double runs no kernel.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <set>
#include <string>
#include <vector>

class scale;
class shift;

static sycl::queue make_queue(const std::set<std::string> &words)
{
    const sycl::property::queue::in_order in_order;
    const sycl::property::queue::enable_profiling profiled;
    if (words.count("in-order") && words.count("profiled"))
        return sycl::queue({in_order, profiled});
    if (words.count("in-order"))
        return sycl::queue(sycl::property_list{in_order});
    return words.count("profiled") ? sycl::queue(sycl::property_list{profiled}) : sycl::queue();
}

int main(int argc, char **argv)
{
    const std::set<std::string> words(argv + 1, argv + argc);
    const size_t count = 6400, bytes = count * sizeof(int);
    sycl::queue queue = make_queue(words);
    std::vector<int> in(count, 7), out(count);
    int *data = sycl::malloc_device<int>(count, queue);

    sycl::event last = queue.memcpy(data, in.data(), bytes);
    for (int i = 0; i < 300; i++) {
        const sycl::nd_range<1> range(count, 64);
        const auto kernel = [=](sycl::nd_item<1>) { data[0] *= 2; };
        last = queue.parallel_for<scale>(range, last, kernel); // line: scale
        if (i % 100 == 0)
            last.wait();
    }
    last = queue.single_task<shift>(last, [=] { data[0] += 1; });
    last.wait();
    if (words.count("profiled")) {
        namespace info = sycl::info::event_profiling;
        const uint64_t start = last.get_profiling_info<info::command_start>();
        std::printf("shift: %lu ns\n", last.get_profiling_info<info::command_end>() - start);
    }
    last = queue.memset(data, 0, bytes / 2, last);
    queue.memcpy(out.data(), data, bytes, last).wait();
    std::printf("%d %d\n", out.front(), out.back());
    queue.wait();
    sycl::free(data, queue);
}
