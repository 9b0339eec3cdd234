// The whole graphfit command line, with one more layer that configs can name:
//
//     build/example_custom_layer train examples/custom_layer.yaml

#include "edge_conv.h"

int main(int argc, char** argv) {
  graphfit::Registry registry = graphfit::builtins();
  registry.add<EdgeConv>("edge_conv");
  return graphfit::run_cli(argc, argv, registry);
}
