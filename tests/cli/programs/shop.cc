// Loses blocks through C++: an inlined function with no linkage name, and a standard container.
#include <map>
#include <string>

namespace shop {
void *volatile passing;
char *volatile stock;

static inline __attribute__((always_inline)) void wrap(int size) {
    passing = new char[size];
}

static __attribute__((noinline)) void sell(int size) {
    wrap(size);
    passing = nullptr;
}

static inline __attribute__((always_inline)) auto make_price_list() {
    return new std::map<std::string, std::string>;
}

__attribute__((noinline)) void list_prices() {
    auto *prices = make_price_list();
    (*prices)["tea"] = "3";
    passing = prices;
    passing = nullptr;
}
} // namespace shop

int main(int argc, char ** /*argv*/) {
    shop::stock = new char[500];
    shop::sell(argc * 1000);
    shop::list_prices();
    return 0;
}
