#pragma once

// Every built-in layer.

#include "graphfit/nn/layers/appnp.h"
#include "graphfit/nn/layers/cheb.h"
#include "graphfit/nn/layers/edge_conditioned.h"
#include "graphfit/nn/layers/gat.h"
#include "graphfit/nn/layers/gated_gcn.h"
#include "graphfit/nn/layers/gcn.h"
#include "graphfit/nn/layers/gcnii.h"
#include "graphfit/nn/layers/gin.h"
#include "graphfit/nn/layers/gps.h"
#include "graphfit/nn/layers/hgt.h"
#include "graphfit/nn/layers/lightgcn.h"
#include "graphfit/nn/layers/linear.h"
#include "graphfit/nn/layers/pna.h"
#include "graphfit/nn/layers/rgcn.h"
#include "graphfit/nn/layers/sage.h"
#include "graphfit/nn/layers/sgc.h"
#include "graphfit/nn/layers/simple_hgn.h"
#include "graphfit/nn/layers/transformer.h"
