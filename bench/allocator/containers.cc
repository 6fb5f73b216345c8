// Keeps an order book in the C++ standard containers, so every block comes from `new`.
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

extern "C" double workload_scale;

namespace {

struct Order {
    std::string owner;
    std::vector<std::uint32_t> fills;
};

using Level = std::deque<std::shared_ptr<Order>>;

} // namespace

extern "C" std::uint64_t workload() {
    std::minstd_rand random(9);
    std::map<std::uint64_t, Level> book;
    std::unordered_map<std::string, std::shared_ptr<Order>> latest;
    std::uint64_t sum = 0, prices = std::uint64_t(3000 * workload_scale) + 1;
    for (auto left = std::uint64_t(1500000 * workload_scale); left; left--) {
        auto order = std::make_shared<Order>();
        order->owner = "account number " + std::to_string(random() % (4 * prices));
        for (auto fills = random() % 7; fills; fills--)
            order->fills.push_back(std::uint32_t(left));
        latest[order->owner] = order;
        book[random() % prices].push_back(std::move(order));
        auto level = book.lower_bound(random() % prices);
        if (left % 4 || level == book.end())
            continue;
        for (const auto &done : level->second)
            sum += done->fills.size() + latest.erase(done->owner);
        book.erase(level);
    }
    return sum;
}
