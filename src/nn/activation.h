/* The activation functions, with PyTorch's default constants. Compiled as C and as CUDA. */
#pragma once

#include "nn/scalar.h"

#define TG_LEAKY_RELU_SLOPE 0.01F

/* The standard normal distribution's share below x. */
TG_SCALAR float tg_normal_share(float x)
{
    return 0.5F * erfcf(-0.70710678F * x);
}

TG_SCALAR float tg_activate(tg_activation kind, float x)
{
    switch (kind) {
    case TG_RELU: return tg_relu(x);
    case TG_LEAKY_RELU: return x < 0 ? TG_LEAKY_RELU_SLOPE * x : x;
    case TG_ELU: return tg_relu(x) + (tg_exp(x < 0 ? x : 0) - 1);
    case TG_GELU: return x * tg_normal_share(x);
    case TG_SILU: return x * tg_sigmoid(x);
    case TG_TANH: return tg_tanh(x);
    default: return tg_sigmoid(x);
    }
}

TG_SCALAR float tg_activation_slope(tg_activation kind, float x)
{
    switch (kind) {
    case TG_RELU: return x > 0 ? 1 : 0;
    case TG_LEAKY_RELU: return x > 0 ? 1 : TG_LEAKY_RELU_SLOPE;
    case TG_ELU: return tg_exp(x < 0 ? x : 0);
    case TG_GELU: return tg_normal_share(x) + 0.39894228F * x * tg_exp(-0.5F * x * x);
    default: break;
    }
    const float s = tg_sigmoid(kind == TG_TANH ? 2 * x : x), slope = s * (1 - s);
    return kind == TG_SILU ? s + x * slope : kind == TG_TANH ? 4 * slope : slope;
}
