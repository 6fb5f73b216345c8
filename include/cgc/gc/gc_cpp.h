// Collected objects in C++: derive from `gc`, or from `gc_cleanup` to have the destructor run, or
// write `new (UseGC) T`. Everything is inline, so there is no further library to link.
//
// Define GC_NAMESPACE to put the names in `boehmgc`, and GC_NAME_CONFLICT to leave out `GC`.
#ifndef GC_CPP_H
#define GC_CPP_H

#include "cgc_new.h"

#ifdef GC_NAMESPACE
#define GC_NS_QUALIFY(name) boehmgc::name
namespace boehmgc {
#else
#define GC_NS_QUALIFY(name) name
#endif

enum GCPlacement {
    UseGC, // scanned and collected
#ifndef GC_NAME_CONFLICT
    GC = UseGC,
#endif
    NoGC,           // scanned, and kept until deleted
    PointerFreeGC,  // collected, not scanned
    PointerFreeNoGC // neither
};

typedef GC_finalization_proc GCCleanUpFunc;

// A base class that makes plain `new` allocate a collected object. `delete` frees it at once.
class gc {
  public:
    static void *operator new(size_t size, GCPlacement placement) {
        switch (placement) {
        case UseGC:
            return cgc_or_bad_alloc(GC_MALLOC(size));
        case PointerFreeGC:
            return cgc_or_bad_alloc(GC_MALLOC_ATOMIC(size));
        case PointerFreeNoGC:
            return cgc_or_bad_alloc(GC_MALLOC_ATOMIC_UNCOLLECTABLE(size));
        default:
            return cgc_or_bad_alloc(GC_MALLOC_UNCOLLECTABLE(size));
        }
    }
    static void *operator new(size_t size) {
        return operator new(size, UseGC);
    }
    static void *operator new(size_t, void *place) GC_NOEXCEPT {
        return place;
    }
    static void *operator new[](size_t size, GCPlacement placement) {
        return operator new(size, placement);
    }
    static void *operator new[](size_t size) {
        return operator new(size, UseGC);
    }
    static void *operator new[](size_t, void *place) GC_NOEXCEPT {
        return place;
    }

    static void operator delete(void *object) GC_NOEXCEPT {
        GC_FREE(object);
    }
    static void operator delete(void *object, GCPlacement) GC_NOEXCEPT {
        GC_FREE(object);
    }
    static void operator delete(void *, void *) GC_NOEXCEPT {}
    static void operator delete[](void *object) GC_NOEXCEPT {
        GC_FREE(object);
    }
    static void operator delete[](void *object, GCPlacement) GC_NOEXCEPT {
        GC_FREE(object);
    }
    static void operator delete[](void *, void *) GC_NOEXCEPT {}
};

// A base class whose destructor runs once the block that holds it is unreachable. A block has one
// finalizer, so among several such objects in a block only the first constructed is destroyed.
class gc_cleanup : virtual public gc {
  public:
    gc_cleanup() {
        char *block = static_cast<char *>(GC_base(this));
        if (!block)
            return;
        // An offset, because a pointer given as the finalizer's data would keep the block alive.
        void *offset = reinterpret_cast<void *>(reinterpret_cast<char *>(this) - block);
        GC_finalization_proc earlier = 0;
        void *earlier_data = 0;
        GC_register_finalizer_ignore_self(block, destroy, offset, &earlier, &earlier_data);
        if (earlier)
            GC_register_finalizer_ignore_self(block, earlier, earlier_data, 0, 0);
    }

    virtual ~gc_cleanup() {
        if (void *block = GC_base(this))
            GC_register_finalizer_ignore_self(block, 0, 0, 0, 0);
    }

  private:
    static void destroy(void *block, void *offset) {
        void *object = static_cast<char *>(block) + reinterpret_cast<size_t>(offset);
        static_cast<gc_cleanup *>(object)->~gc_cleanup();
    }
};

#ifdef GC_NAMESPACE
}
#endif

// `new (UseGC, cleanup, data) T` has cleanup(object, data) called in place of the destructor.
inline void *operator new(size_t size, GC_NS_QUALIFY(GCPlacement) placement,
                          GC_finalization_proc cleanup = 0, void *data = 0) {
    void *object = GC_NS_QUALIFY(gc)::operator new(size, placement);
    if (cleanup)
        GC_REGISTER_FINALIZER_IGNORE_SELF(object, cleanup, data, 0, 0);
    return object;
}

inline void *operator new[](size_t size, GC_NS_QUALIFY(GCPlacement) placement,
                            GC_finalization_proc cleanup = 0, void *data = 0) {
    return operator new(size, placement, cleanup, data);
}

// These run when a constructor throws.
inline void operator delete(void *object, GC_NS_QUALIFY(GCPlacement), GC_finalization_proc cleanup,
                            void *) GC_NOEXCEPT {
    if (cleanup)
        GC_REGISTER_FINALIZER_IGNORE_SELF(object, 0, 0, 0, 0);
    GC_FREE(object);
}

inline void operator delete[](void *object, GC_NS_QUALIFY(GCPlacement) placement,
                              GC_finalization_proc cleanup, void *data) GC_NOEXCEPT {
    operator delete(object, placement, cleanup, data);
}

#endif
