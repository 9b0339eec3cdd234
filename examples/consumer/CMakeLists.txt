# A project of your own. It takes an installed graphfit, or with -DGRAPHFIT_URL=... fetches and builds one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(GRAPHFIT_URL)
  include(FetchContent)
  FetchContent_Declare(graphfit GIT_REPOSITORY ${GRAPHFIT_URL} GIT_TAG ${GRAPHFIT_TAG})
  FetchContent_MakeAvailable(graphfit)
else()
  find_package(graphfit 0.1 REQUIRED)
endif()

add_executable(mine custom_layer.cpp)  # with edge_conv.h, from the folder above
target_link_libraries(mine PRIVATE graphfit::graphfit)
