// Replaces the four forms of new and delete that the others must call. Their blocks are no good to
// `free`, and malloc's are no good to them.
#include <cstdlib>
#include <new>

extern "C" long replacement_calls;

constexpr std::size_t header = 256;

void *operator new(std::size_t size) {
    replacement_calls++;
    return static_cast<char *>(std::aligned_alloc(header, header * (2 + size / header))) + header;
}

void operator delete(void *block) noexcept {
    replacement_calls++;
    std::free(static_cast<char *>(block) - header);
}

void *operator new(std::size_t size, std::align_val_t) {
    return operator new(size);
}

void operator delete(void *block, std::align_val_t) noexcept {
    operator delete(block);
}
