// Uses every form of new and delete, and exits with 0 if they behave as the standard says. With
// -DREPLACED it expects replacements of the four basic forms, which count their calls.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

#define CHECK(condition) ((condition) ? void() : fail(__LINE__))

extern "C" {
long replacement_calls;
}

namespace {

constexpr std::size_t size = 100, too_much = PTRDIFF_MAX / 2;
constexpr std::align_val_t wide{256};
int handler_calls;

void fail(int line) {
    std::printf("failed at line %d\n", line);
    std::exit(1);
}

void *aligned(void *block) {
    CHECK(block && reinterpret_cast<std::uintptr_t>(block) % std::size_t(wide) == 0);
    return block;
}

void use_every_form() {
    operator delete(operator new(size));
    operator delete[](operator new[](size));
    operator delete(operator new(0), std::size_t(0));
    operator delete[](operator new[](size), size);
    operator delete(operator new(size, std::nothrow), std::nothrow);
    operator delete[](operator new[](size, std::nothrow), std::nothrow);
    operator delete(aligned(operator new(size, wide)), wide);
    operator delete[](aligned(operator new[](size, wide)), wide);
    operator delete(aligned(operator new(size, wide)), size, wide);
    operator delete[](aligned(operator new[](size, wide)), size, wide);
    operator delete(aligned(operator new(size, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](aligned(operator new[](size, wide, std::nothrow)), wide, std::nothrow);
}

template <typename Attempt> bool throws(Attempt attempt) {
    try {
        attempt();
    } catch (std::bad_alloc &) {
        return true;
    }
    return false;
}

void run_out_of_memory() {
    CHECK(throws([] { return operator new(too_much); }));
    CHECK(throws([] { return operator new[](too_much); }));
    CHECK(throws([] { return operator new(too_much, wide); }));
    CHECK(throws([] { return operator new[](too_much, wide); }));
    CHECK(!operator new(too_much, std::nothrow));
    CHECK(!operator new[](too_much, std::nothrow));
    CHECK(!operator new(too_much, wide, std::nothrow));
    CHECK(!operator new[](too_much, wide, std::nothrow));
}

void give_up_at_the_third_call() {
    if (++handler_calls % 3 == 0)
        throw std::bad_alloc();
}

} // namespace

extern "C" int run() {
    use_every_form();
    replacement_calls = 0;
    for (int round = 0; round < 1000; round++)
        use_every_form();
#ifdef REPLACED
    CHECK(replacement_calls == 24 * 1000L);
#else
    run_out_of_memory();
    std::set_new_handler(give_up_at_the_third_call);
    run_out_of_memory();
    CHECK(handler_calls == 8 * 3);
#endif
    return 0;
}

int main() {
    return run();
}
