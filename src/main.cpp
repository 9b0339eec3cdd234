#include "graphfit/app/cli.h"

int main(int argc, char** argv) { return graphfit::run_cli(argc, argv); }
