/* The options of every command that computes, for a tg_device_settings at offset `base` of its settings. */
#pragma once

#include "cli/command.h"
#include "train/settings.h"

// clang-format off
#define TG_DEVICE_OPTIONS(base)                                                                              \
    {"device", NULL, TG_OPTION_CHOICE, (base) + offsetof(tg_device_settings, device), .fallback = "auto",    \
     .choices = tg_device_names, .help = "auto takes a GPU where every rank has one"},                       \
    {"precision", NULL, TG_OPTION_CHOICE, (base) + offsetof(tg_device_settings, precision),                  \
     .fallback = "fp32", .choices = tg_precision_names, .help = "of matrix products on a GPU"},              \
    {"transport", NULL, TG_OPTION_CHOICE, (base) + offsetof(tg_device_settings, transport),                  \
     .fallback = "auto", .choices = tg_transport_names, .help = "between GPUs; auto is NCCL where it can be"}, \
    {"threads", "N", TG_OPTION_INTEGER, (base) + offsetof(tg_device_settings, threads), .least = 1,          \
     .most = 1024, .help = "CPU threads per rank (default: OMP_NUM_THREADS, or the rank's share of its cores)"}
// clang-format on
