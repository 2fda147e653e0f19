# In your game:  add_subdirectory(this_folder)  and  target_link_libraries(game PRIVATE nca::nca)
# On its own:    cmake -B build && cmake --build build --config Release && ctest --test-dir build -C Release
cmake_minimum_required(VERSION 3.21)
project(nca C)

option(NCA_AVX2 "Compute eight cells at a time. It then needs an x86 processor with AVX2 and FMA." OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

add_library(nca nca.c) # static, or shared with -DBUILD_SHARED_LIBS=ON
add_library(nca::nca ALIAS nca)
target_include_directories(nca PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(nca PRIVATE c_std_99)
set_target_properties(nca PROPERTIES POSITION_INDEPENDENT_CODE ON WINDOWS_EXPORT_ALL_SYMBOLS ON)
if(MSVC)
    target_compile_options(nca PRIVATE $<$<BOOL:${NCA_AVX2}>:/arch:AVX2>)
else()
    # A game's own -ffast-math would change the bits.
    target_compile_options(nca PRIVATE -fno-fast-math "$<$<BOOL:${NCA_AVX2}>:-mavx2;-mfma>")
endif()

if(PROJECT_IS_TOP_LEVEL)
    add_executable(selftest selftest.c)
    target_link_libraries(selftest PRIVATE nca)
    enable_testing()
    add_test(NAME selftest COMMAND selftest ${CMAKE_CURRENT_SOURCE_DIR}/world.bin)
endif()
