// Allocators for standard containers. The memory of gc_allocator is collected; that of
// traceable_allocator is scanned, and lives until the container releases it.
#ifndef GC_ALLOCATOR_H
#define GC_ALLOCATOR_H

#include "cgc_new.h"

struct GC_true_type {};
struct GC_false_type {};

template <class T> struct GC_type_traits { GC_false_type GC_is_ptr_free; };

// Says that arrays of `T` need no scanning.
#define GC_DECLARE_PTRFREE(T) \
    template <> struct GC_type_traits<T> { GC_true_type GC_is_ptr_free; }

GC_DECLARE_PTRFREE(char);
GC_DECLARE_PTRFREE(signed char);
GC_DECLARE_PTRFREE(unsigned char);
GC_DECLARE_PTRFREE(short);
GC_DECLARE_PTRFREE(unsigned short);
GC_DECLARE_PTRFREE(int);
GC_DECLARE_PTRFREE(unsigned);
GC_DECLARE_PTRFREE(long);
GC_DECLARE_PTRFREE(unsigned long);
GC_DECLARE_PTRFREE(float);
GC_DECLARE_PTRFREE(double);
GC_DECLARE_PTRFREE(long double);

struct cgc_collected_memory {
    static void *allocate(size_t size, GC_true_type) {
        return GC_MALLOC_ATOMIC(size);
    }
    static void *allocate(size_t size, GC_false_type) {
        return GC_MALLOC(size);
    }
};

struct cgc_traced_memory {
    template <class PointerFree> static void *allocate(size_t size, PointerFree) {
        return GC_MALLOC_UNCOLLECTABLE(size);
    }
};

// The members that make sense for `void` too.
template <class T, template <class> class Allocator> struct cgc_allocator_types {
    typedef T value_type;
    typedef T *pointer;
    typedef const T *const_pointer;
    typedef size_t size_type;
    typedef ptrdiff_t difference_type;
    template <class Other> struct rebind { typedef Allocator<Other> other; };
};

template <class T, template <class> class Allocator, class Memory>
struct cgc_allocator : cgc_allocator_types<T, Allocator> {
    typedef T &reference;
    typedef const T &const_reference;

    T *allocate(size_t count, const void * = 0) {
        void *block = count > max_size()
                          ? 0
                          : Memory::allocate(count * sizeof(T), GC_type_traits<T>().GC_is_ptr_free);
        return static_cast<T *>(cgc_or_bad_alloc(block));
    }
    void deallocate(T *block, size_t) GC_NOEXCEPT {
        GC_FREE(block);
    }
    size_t max_size() const GC_NOEXCEPT {
        return size_t(-1) / 2 / sizeof(T);
    }
    T *address(T &object) const {
        return &object;
    }
    const T *address(const T &object) const {
        return &object;
    }
#if __cplusplus < 201103L // later, the library's own construct can also move
    void construct(T *place, const T &value) {
        ::new (static_cast<void *>(place)) T(value);
    }
    void destroy(T *object) {
        object->~T();
    }
#endif
};

template <template <class> class Allocator, class Memory>
struct cgc_allocator<void, Allocator, Memory> : cgc_allocator_types<void, Allocator> {};

template <class T, class U, template <class> class Allocator>
bool operator==(const cgc_allocator_types<T, Allocator> &,
                const cgc_allocator_types<U, Allocator> &) GC_NOEXCEPT {
    return true;
}

template <class T, class U, template <class> class Allocator>
bool operator!=(const cgc_allocator_types<T, Allocator> &,
                const cgc_allocator_types<U, Allocator> &) GC_NOEXCEPT {
    return false;
}

#define CGC_DEFINE_ALLOCATOR(name, Memory)                                  \
    template <class T> class name : public cgc_allocator<T, name, Memory> { \
      public:                                                               \
        name() GC_NOEXCEPT {}                                               \
        template <class Other> name(const name<Other> &) GC_NOEXCEPT {}     \
    }

CGC_DEFINE_ALLOCATOR(gc_allocator, cgc_collected_memory);
CGC_DEFINE_ALLOCATOR(gc_allocator_ignore_off_page, cgc_collected_memory);
CGC_DEFINE_ALLOCATOR(traceable_allocator, cgc_traced_memory);

#endif
