find_package(LibTorch 2.10 REQUIRED)
find_package(Threads REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)

if(NOT TARGET yaml-cpp::yaml-cpp)  # named so from 0.8 on
  add_library(yaml-cpp::yaml-cpp INTERFACE IMPORTED)
  target_link_libraries(yaml-cpp::yaml-cpp INTERFACE yaml-cpp)
endif()

# LibTorch's include folder carries the headers of another fmt version. A link to the ones that belong to the
# library we use goes ahead of it on the include path.
get_target_property(_fmt_includes fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
list(GET _fmt_includes 0 _fmt_include)
set(GRAPHFIT_FMT_INCLUDE "${PROJECT_BINARY_DIR}/fmt-include")
file(MAKE_DIRECTORY "${GRAPHFIT_FMT_INCLUDE}")
file(CREATE_LINK "${_fmt_include}/fmt" "${GRAPHFIT_FMT_INCLUDE}/fmt" SYMBOLIC)
