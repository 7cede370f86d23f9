add_executable(ztune-bench-driver driver.cpp)
target_link_libraries(ztune-bench-driver PRIVATE ztune_analysis ztune_platform)

# measure_tables.py builds this itself; it is here to be checked like the rest.
add_library(ztune_bench_multiply OBJECT multiply.cpp)
