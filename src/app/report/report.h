#pragma once

#include <filesystem>

#include "app/report/outcomes.h"
#include "app/verdict.h"

namespace graphfit {

/// Writes report.html when the run ends. It follows the observer that writes the run's other files, which it reads.
class ReportWriter final : public Observer {
 public:
  explicit ReportWriter(std::filesystem::path directory) : directory_(std::move(directory)) {}

  bool reads_step_losses() const override { return false; }
  void on_outputs(const Trainer& trainer, const Tensor& outputs, const Tensor& targets) override;
  void on_finish(const Trainer& trainer, const Summary& summary) override;
  /// What follows the scores, once the run has ended.
  const std::string& body() const { return body_; }

 private:
  std::filesystem::path directory_;
  std::string body_;
  Outcomes outcomes_;
};

/// The body for a run of several seeds or folds, with their curves side by side.
std::string overview_of(const std::filesystem::path& directory, const std::vector<std::string>& runs);

/// A whole page in the report's style, around a body of HTML.
std::string as_page(const std::string& title, const std::string& body);

/// The scores, then `body`, and then the rest of the summary and the config.
void write_report(const std::filesystem::path& directory, const std::vector<Verdict>& verdicts,
                  const std::vector<std::string>& doubts, const std::string& body);

}  // namespace graphfit
