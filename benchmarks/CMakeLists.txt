add_executable(kernel_benchmark kernels/kernel_benchmark.cpp)
target_link_libraries(kernel_benchmark PRIVATE eofkit_internals eofkit::highway)
target_include_directories(kernel_benchmark PRIVATE kernels)  # Highway includes the source again.
