# Kernels see raw pointers and no LibTorch header, so they compile in seconds and under any compiler.
file(GLOB cpu_kernels CONFIGURE_DEPENDS kernels/cpu/*.cpp)
add_library(graphfit_kernels STATIC ${cpu_kernels})
graphfit_warnings(graphfit_kernels)
set_target_properties(graphfit_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(graphfit_kernels PRIVATE . ../include)
target_link_libraries(graphfit_kernels PRIVATE hwy::hwy)
# These let loops with a choice or a marked sum be vectorised. Nothing else is reordered, and no thread is started.
target_compile_options(graphfit_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd -fno-trapping-math>)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp app/*/*.cpp data/*/*.cpp
     exec/*/*.cpp graph/boost/*.cpp nn/*/*.cpp tasks/*/*.cpp train/*/*.cpp)
add_library(graphfit STATIC)
add_library(graphfit::graphfit ALIAS graphfit)
graphfit_sources_by_folder(graphfit ${sources})
graphfit_torch_target(graphfit)
target_compile_features(graphfit PUBLIC cxx_std_20)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/*.h")
target_sources(graphfit INTERFACE FILE_SET HEADERS BASE_DIRS "${PROJECT_SOURCE_DIR}/include" FILES ${headers})
target_include_directories(graphfit PRIVATE . "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_BINARY_DIR}/generated")
set_target_properties(graphfit PROPERTIES VERIFY_INTERFACE_HEADER_SETS ${PROJECT_IS_TOP_LEVEL})
target_link_libraries(graphfit PUBLIC LibTorch::cpu
                      PRIVATE graphfit_kernels CURL::libcurl EXPAT::EXPAT ICU::i18n ICU::uc LibArchive::LibArchive
                              LibXml2::LibXml2
                              sentencepiece::sentencepiece SQLite::SQLite3 Threads::Threads utf8proc::utf8proc xxHash::xxhash
                              yaml-cpp::yaml-cpp ZLIB::ZLIB ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:CLI11::CLI11>
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
configure_file(core/build_info.h.in generated/core/build_info.h)
file(READ ../datasets/catalogue.json GRAPHFIT_CATALOGUE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../datasets/catalogue.json)
configure_file(data/catalogue/catalogue_text.h.in generated/data/catalogue_text.h @ONLY)

# The build picks the back end: each module's cuda/ folder, or its no_cuda/ folder, which only reports the reason.
if(GRAPHFIT_WITH_CUDA)
  file(GLOB cuda_kernels CONFIGURE_DEPENDS kernels/cuda/*.cu kernels/cuda/*.cpp)
  target_sources(graphfit_kernels PRIVATE ${cuda_kernels})
  target_compile_options(graphfit_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -Xfatbin=-compress-all>)
  # A register spill or an array in local memory is a warning, and so an error in CI.
  target_compile_options(graphfit_kernels PRIVATE
                         $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills,--warn-on-local-memory-usage>)
  target_link_libraries(graphfit_kernels PRIVATE CUDA::cudart CUDA::cusparse)
  target_link_libraries(graphfit PRIVATE LibTorch::cuda CUDA::cudart)
  file(GLOB backend CONFIGURE_DEPENDS */cuda/*.cpp)
  list(REMOVE_ITEM backend ${cuda_kernels})
else()
  file(GLOB backend CONFIGURE_DEPENDS */no_cuda/*.cpp)
endif()
if(GRAPHFIT_WITH_MPI)
  target_sources(graphfit PRIVATE ranks/mpi/transport.cpp)
  # MPI's flags stay with that file, since they would spoil the precompiled header for other targets.
  target_link_libraries(graphfit PRIVATE $<LINK_ONLY:MPI::MPI_CXX>)
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  set_source_files_properties(ranks/mpi/transport.cpp PROPERTIES COMPILE_OPTIONS "${mpi_includes}"
                              COMPILE_DEFINITIONS "${MPI_CXX_COMPILE_DEFINITIONS}" SKIP_PRECOMPILE_HEADERS ON)
else()
  target_sources(graphfit PRIVATE ranks/no_mpi/transport.cpp)
endif()
if(GRAPHFIT_WITH_ARROW)
  target_sources(graphfit PRIVATE io/arrow/parquet.cpp)
  target_link_libraries(graphfit PRIVATE $<LINK_ONLY:Arrow::parquet>)
  set_source_files_properties(io/arrow/parquet.cpp PROPERTIES COMPILE_OPTIONS "-isystem${Arrow_INCLUDE_DIR}"
                              SKIP_PRECOMPILE_HEADERS ON)
else()
  target_sources(graphfit PRIVATE io/no_arrow/parquet.cpp)
endif()
if(GRAPHFIT_WITH_NCCL)
  target_sources(graphfit PRIVATE ranks/nccl/gpu_transport.cpp)
  # Likewise, so that a build without it, such as a wheel's, compiles the other files alike.
  target_link_libraries(graphfit PRIVATE $<LINK_ONLY:NCCL::nccl>)
  set_source_files_properties(ranks/nccl/gpu_transport.cpp PROPERTIES COMPILE_OPTIONS "-isystem${NCCL_INCLUDE_DIR}"
                              SKIP_PRECOMPILE_HEADERS ON)
else()
  target_sources(graphfit PRIVATE ranks/no_nccl/gpu_transport.cpp)
endif()
# These and the transport define `queue_kernel`, `find_gpus` and `connect_gpus`, and nothing else, so a program may bring its own.
target_sources(graphfit PRIVATE ${backend})
set_source_files_properties(${backend} PROPERTIES UNITY_GROUP backend)

add_executable(graphfit_cli main.cpp)
add_executable(graphfit::cli ALIAS graphfit_cli)
set_target_properties(graphfit_cli PROPERTIES OUTPUT_NAME graphfit)
graphfit_warnings(graphfit_cli)
target_link_libraries(graphfit_cli PRIVATE graphfit)
