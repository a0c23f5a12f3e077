cmake_minimum_required(VERSION 3.25)
project(StrongestReflection LANGUAGES CXX)

find_package(Friedel 0.1 REQUIRED)
add_executable(strongest strongest.cpp)
target_link_libraries(strongest PRIVATE Friedel::friedel)
