# A user's project: each program, against each library, and once through CMake's pkg-config.
cmake_minimum_required(VERSION 3.13)
project(user C CXX)

find_package(cgc 0.1 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cgc_by_pkg_config REQUIRED IMPORTED_TARGET cgc)

function(add_program name source library)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${library})
endfunction()

foreach(library cgc static)
    add_program(collected_c_${library} collected.c cgc::${library})
    add_program(only_new_${library} only_new.cc cgc::${library})
endforeach()
add_program(collected_c_pkg_config collected.c PkgConfig::cgc_by_pkg_config)
