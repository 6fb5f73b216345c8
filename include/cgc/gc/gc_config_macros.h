/* The decorations that source written for Boehm's collector puts on its own declarations. */
#ifndef GC_CONFIG_MACROS_H
#define GC_CONFIG_MACROS_H

#if !defined(GC_THREADS) && (defined(GC_PTHREADS) || defined(GC_LINUX_THREADS))
#define GC_THREADS
#endif
#if defined(GC_THREADS) && !defined(GC_PTHREADS)
#define GC_PTHREADS
#endif

#define GC_GNUC_PREREQ(major, minor) (__GNUC__ * 1000 + __GNUC_MINOR__ >= (major)*1000 + (minor))

#ifndef GC_API
#define GC_API extern
#endif
#define GC_CALL
#define GC_CALLBACK

#define GC_ATTR_MALLOC __attribute__((__malloc__))
#define GC_ATTR_ALLOC_SIZE(argument) __attribute__((__alloc_size__(argument)))
#define GC_ATTR_CALLOC_SIZE(count, size) __attribute__((__alloc_size__(count, size)))
#define GC_ATTR_NONNULL(argument) __attribute__((__nonnull__(argument)))
#define GC_ATTR_CONST __attribute__((__const__))
#ifndef GC_ATTR_DEPRECATED
#define GC_ATTR_DEPRECATED __attribute__((__deprecated__))
#endif

#ifdef __cplusplus
#if __cplusplus >= 201103L
#define GC_NOEXCEPT noexcept
#else
#define GC_NOEXCEPT throw()
#endif
#define CGC_BEGIN_C extern "C" {
#define CGC_END_C }
#else
#define CGC_BEGIN_C
#define CGC_END_C
#endif

#endif
