#pragma once

// What each command of the program does, once its words have been parsed.

#include "graphfit/app/explain.h"
#include "graphfit/app/predict.h"

namespace graphfit::cli {

struct Arguments {
  std::string path;
  std::vector<std::string> rest;
  std::optional<std::string> target;
  std::string data;
  std::string output;
  PredictOptions predict;
  ExplainOptions explain;
  std::string directory;
  bool undirected = false;
  bool json = false;
  bool overwrite = false;
  bool resume = false;
  bool profile = false;
  bool compare = false;
  std::string threshold;
};

void train_command(const Arguments& arguments, const Registry& registry);
void plan_command(const Arguments& arguments, const Registry& registry);
void doctor_command(const Arguments& arguments, const Registry& registry);
void evaluate_command(const Arguments& arguments, const Registry& registry);
void inspect_command(const Arguments& arguments, const Registry& registry);
void init_command(const Arguments& arguments, const Registry& registry);
void predict_command(const Arguments& arguments, const Registry& registry);
void explain_command(const Arguments& arguments, const Registry& registry);
void convert_command(const Arguments& arguments, const Registry& registry);
void list_command(const Arguments& arguments, const Registry& registry);

/// Throws if what has been printed did not arrive.
void check_standard_output();

}  // namespace graphfit::cli
