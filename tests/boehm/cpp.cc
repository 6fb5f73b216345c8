// The C++ classes and allocators of the compatible headers, beside cgc.h in one source file.
#include <cgc.h>
#include <gc/gc_allocator.h>
#include <gc_cpp.h>

#include "boehm/watch.h"

#include <list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct holder : gc {
    void *block;
    explicit holder(void *held = nullptr) : block(held) {}
};

size_t destroyed;
void *volatile held[GROUP][3];

struct padding {
    virtual ~padding() = default;
    long words[3] = {};
};

struct resource : padding, gc_cleanup {
    resource *self = this;
    ~resource() override {
        CHECK(self == this);
        destroyed++;
    }
};

struct thrower {
    thrower() {
        throw std::runtime_error("from the constructor");
    }
};

struct pixel {
    void *looks_like_a_pointer;
};

} // namespace

GC_DECLARE_PTRFREE(pixel);

TEST(placement_decides_what_is_scanned) {
    set_up([] {
        FOR_GROUP(i) {
            held[i][0] = new holder(block_to_keep());
            held[i][1] = new (PointerFreeGC) holder(block_to_lose());
            held[i][2] = new (UseGC) void *[2] { nullptr, block_to_keep() };
            keep_alive(new (NoGC) holder(block_to_keep()));
            keep_alive(new holder[1]{holder(block_to_lose())});
        }
    });
    check_fates();
}

TEST(cleanup_objects_are_destroyed_once) {
    set_up([] {
        resource on_stack;
        FOR_GROUP(i) {
            keep_alive(new resource);
            delete new resource;
        }
    });
    CHECK_EQ(destroyed, GROUP + 1);
    destroyed = 0;
    collect();
    collect();
    CHECK_MOST(destroyed);
    CHECK_LE(destroyed, GROUP);
}

TEST(cleanup_functions_run_unless_the_constructor_throws) {
    static size_t after_throw;
    set_up([] {
        FOR_GROUP(i) {
            keep_alive(new (GC, count_call, &destroyed) int[4]);
            try {
                keep_alive(new (GC, count_call, &after_throw) thrower);
            } catch (const std::runtime_error &) {
            }
        }
    });
    collect();
    CHECK_MOST(destroyed);
    CHECK_EQ(after_throw, 0);
}

TEST(containers_keep_their_elements_alive) {
    using text = std::basic_string<char, std::char_traits<char>, gc_allocator<char>>;
    static std::map<text, void *, std::less<>, gc_allocator<std::pair<const text, void *>>> map;
    static std::list<void *, traceable_allocator<void *>> list;
    static std::vector<pixel, gc_allocator_ignore_off_page<pixel>> pixels;
    set_up([] {
        FOR_GROUP(i) {
            map[text(20 + i, 'k')] = block_to_keep();
            list.push_back(block_to_keep());
            pixels.push_back({block_to_lose()});
        }
    });
    check_fates();
    FOR_GROUP(i) CHECK(map.count(text(20 + i, 'k')));
    CHECK(map.get_allocator() == gc_allocator<void>());
}

TEST(containers_take_elements_that_only_move) {
    std::vector<std::unique_ptr<int>, gc_allocator<std::unique_ptr<int>>> numbers;
    FOR_GROUP(i) numbers.push_back(std::make_unique<int>(i));
    CHECK_EQ(*numbers.back(), GROUP - 1);
}

TEST(an_impossible_request_throws) {
    GC_set_warn_proc(GC_ignore_warn_proc);
    for (size_t count : {SIZE_MAX / 8 + 2, SIZE_MAX / 64}) {
        try {
            keep_alive(gc_allocator<long>().allocate(count));
            FAIL("%zu elements were allocated", count);
        } catch (const std::bad_alloc &) {
        }
    }
}
