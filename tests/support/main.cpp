#include <ATen/Parallel.h>

#include <iostream>

#include "ops/device_switch.h"
#include "support/checks.h"

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  const graphfit::Ranks ranks;
  if (graphfit::test::is_emulated()) {
    graphfit::uses_cpu_only_kernels = false;
    at::set_num_threads(1);  // and no arena, so that AddressSanitizer sees where each tensor ends
  } else {
    graphfit::install_arena();
  }
  graphfit::set_warning_handler({});  // a test that cares collects them with Warnings
  const int status = RUN_ALL_TESTS();
  const ::testing::UnitTest& tests = *::testing::UnitTest::GetInstance();
  std::cout << tests.successful_test_count() << " passed, " << tests.failed_test_count() << " failed, "
            << tests.skipped_test_count() << " skipped\n";
  return status;
}
