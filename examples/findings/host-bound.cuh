// The host takes longer to prepare a step than the device takes to run it. SIZE: values to rank.
#include <algorithm>
#include <random>
#include <vector>

struct HostBound {
    static constexpr int DEFAULT_SIZE = 50000;
    int size;
    float *cells = on_device(CELLS * sizeof(float));
    std::vector<int> costs = draw_costs(size);

    static std::vector<int> draw_costs(int count)
    {
        std::vector<int> costs(count);
        std::generate(costs.begin(), costs.end(), std::minstd_rand());
        return costs;
    }

    void slow(int)
    {
        std::vector<int> ranked = costs;
        std::sort(ranked.begin(), ranked.end()); // fault
        work_on_device(cells, size / 100 + ranked.back() % 2);
    }

    void fixed(int)
    {
        int highest = *std::max_element(costs.begin(), costs.end());
        work_on_device(cells, size / 100 + highest % 2);
    }
};
