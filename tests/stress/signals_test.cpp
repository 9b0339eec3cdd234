#include "stress/stress.h"

namespace graphfit::test {
namespace {

TEST_F(Stress, ASignalBehindAPipeThatClosesSavesTheStepThatWasReached) {
  const Outcome outcome = run_program(
      "/usr/bin/env", {"python3", "-B", source_path("scripts/signal_check.py"), program_path("graphfit"), "3"},
      folder.path());
  EXPECT_THAT(outcome.out, HasSubstr("all equal")) << outcome.err;
}

TEST_F(Stress, ARunEndsWellThoughNobodyReadsItsOutput) {
  const std::string command = R"("$0" train job.yaml train.epochs=5 2>&1 | true; exit "${PIPESTATUS[0]}")";
  EXPECT_EQ(run_program("/bin/bash", {"-c", command, program_path("graphfit")}, folder.path()).status, 0);
  EXPECT_TRUE(fs::exists(folder / "run/summary.json"));
}

TEST_F(Stress, ALimitOnTheSizeOfFilesIsAnErrorThatNamesIt) {
  const std::string command = R"(ulimit -f 8; exec "$0" train job.yaml model.layers.0.width=4000)";
  const Outcome outcome = run_program("/bin/bash", {"-c", command, program_path("graphfit")}, folder.path());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Mentions("safetensors", "ulimit -f"));
}

TEST_F(Stress, DataThatMayNotSpillToAFileLoadsInMemory) {
  folder.write("t.csv", lines_of("a,b,c,d,e,f,g,h,i,j,label", 1'000'000,
                                 [](int row) { return fmt::format("{},1,2,3,4,5,6,7,8,9,k{}", row, row % 2); }));
  const std::string command = R"(ulimit -f 64; exec "$0" inspect t.csv)";
  const Outcome outcome = run_program("/bin/bash", {"-c", command, program_path("graphfit")}, folder.path());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, graphfit({"inspect", "t.csv"}).out);
}

TEST_F(Stress, PredictionsThatMayNotGoToAFileAreAveragedInMemory) {
  write_ring(3000, 500);
  answer({"train", "job.yaml", "seed=[0, 1]"});
  const std::string command = R"(ulimit -f 64; "$0" predict run ring | wc -l)";
  const Outcome outcome = run_program("/bin/bash", {"-c", command, program_path("graphfit")}, folder.path());
  EXPECT_EQ(outcome.out, "3001\n");
  EXPECT_THAT(outcome.err, Mentions("outside the budget", "ulimit -f"));
}

TEST_F(Stress, APredictionThatIsStoppedLeavesNoFile) {
  write_ring(8000, 2000);
  answer({"train", "job.yaml"});
  const std::string command = R"("$0" predict run ring -o p.csv &
    until [[ -s p.csv.partial ]] || ! kill -0 $!; do sleep 0.005; done; kill $!; wait $!)";
  const Outcome outcome = run_program("/bin/bash", {"-c", command, program_path("graphfit")}, folder.path());
  EXPECT_THAT(outcome.err, HasSubstr("stopped by a signal"));
  EXPECT_FALSE(fs::exists(folder / "p.csv") || fs::exists(folder / "p.csv.partial"));
}

TEST_F(Stress, ARunningTensorboardSeesTheEpochsAfterAResume) {
  SKIP_WITHOUT_PYTHON();
  answer({"train", "job.yaml", "train.epochs=2"});
  const Outcome outcome = run_program("python",
                                      {"-c", R"(
import subprocess, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
board = EventAccumulator("run").Reload()
subprocess.run([sys.argv[1], "train", "job.yaml", "train.epochs=4", "--resume"], check=True, capture_output=True)
print([event.step for event in board.Reload().Scalars("train_loss")])
)",
                                       program_path("graphfit")},
                                      folder.path());
  EXPECT_EQ(outcome.out, "[1, 2, 3, 4]\n") << outcome.err;
}

}  // namespace
}  // namespace graphfit::test
