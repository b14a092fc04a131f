cmake_minimum_required(VERSION 3.16)
project(sample C CXX)

add_library(library SHARED library.c)
add_library(plugin MODULE plugin.c)
add_executable(prog main.c part.cpp)
target_link_libraries(prog library ${CMAKE_DL_LIBS})
target_precompile_headers(prog PRIVATE <stdio.h>)
