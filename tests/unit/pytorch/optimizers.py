"""Prints optimizers.inc, the values that test_optimizers.c expects. Needs torch and transformers."""

import math

import torch
import transformers
from torch import optim
from torch.optim import lr_scheduler
from transformers import optimization as shapes

WEIGHTS, STEPS, RATE = 7, 24, 0.05
EPOCH_STEPS = 3
WARMUP = math.ceil(0.1 * STEPS)
FIGURES = [0.5, 0.6, 0.60005, 0.55, 0.59, 0.7, 0.7, 0.65]

OPTIMIZERS = {
    "optimizer=sgd": lambda w: optim.SGD(w, RATE),
    "optimizer=sgd momentum=0.9": lambda w: optim.SGD(w, RATE, momentum=0.9),
    "optimizer=sgd momentum=0.8 nesterov=yes weight-decay=0.1": lambda w: optim.SGD(
        w, RATE, momentum=0.8, nesterov=True, weight_decay=0.1
    ),
    "optimizer=adam": lambda w: optim.Adam(w, RATE),
    "optimizer=adam weight-decay=0.1": lambda w: optim.Adam(w, RATE, weight_decay=0.1),
    "optimizer=adamw": lambda w: optim.AdamW(w, RATE),
    "optimizer=adamw weight-decay=0.3": lambda w: optim.AdamW(w, RATE, weight_decay=0.3),
    "optimizer=rmsprop": lambda w: optim.RMSprop(w, RATE),
    "optimizer=rmsprop momentum=0.5 weight-decay=0.1": lambda w: optim.RMSprop(
        w, RATE, momentum=0.5, weight_decay=0.1
    ),
    "optimizer=adagrad": lambda w: optim.Adagrad(w, RATE),
    "optimizer=adagrad weight-decay=0.1": lambda w: optim.Adagrad(w, RATE, weight_decay=0.1),
}

# Those that are stepped with every step, and those that are stepped with every epoch.
BY_STEP = {
    "schedule=constant": shapes.get_constant_schedule,
    "warmup=5": lambda o: shapes.get_constant_schedule_with_warmup(o, 5),
    "schedule=linear": lambda o: lr_scheduler.LinearLR(o, 1, 0, STEPS),
    "schedule=linear warmup=0.1": lambda o: shapes.get_linear_schedule_with_warmup(o, WARMUP, STEPS),
    "schedule=linear warmup=1 schedule-steps=15": lambda o: shapes.get_linear_schedule_with_warmup(o, 1, 15),
    "schedule=cosine min-lr=0.01": lambda o: lr_scheduler.CosineAnnealingLR(o, STEPS, 0.01),
    "schedule=cosine warmup=0.1": lambda o: shapes.get_cosine_schedule_with_warmup(o, WARMUP, STEPS),
    "schedule=cosine-restarts min-lr=0.01": lambda o: lr_scheduler.CosineAnnealingWarmRestarts(
        o, STEPS // 3, eta_min=0.01
    ),
    "schedule=cosine-restarts cycles=2 warmup=5": lambda o: (
        shapes.get_cosine_with_hard_restarts_schedule_with_warmup(o, 5, STEPS, 2)
    ),
    "schedule=polynomial": lambda o: lr_scheduler.PolynomialLR(o, STEPS),
    "schedule=polynomial power=2.5 min-lr=0.001 warmup=4 schedule-steps=20": lambda o: (
        shapes.get_polynomial_decay_schedule_with_warmup(o, 4, 20, 0.001, 2.5)
    ),
    "schedule=exponential": lambda o: lr_scheduler.ExponentialLR(o, 0.9 ** (1 / EPOCH_STEPS)),
    "schedule=exponential decay-factor=0.5 decay-every=2": lambda o: lr_scheduler.ExponentialLR(
        o, 0.5 ** (1 / (2 * EPOCH_STEPS))
    ),
    "schedule=step decay-every=2 warmup=4": lambda o: lr_scheduler.SequentialLR(
        o, [shapes.get_constant_schedule_with_warmup(o, 4), lr_scheduler.StepLR(o, 2 * EPOCH_STEPS)], [4]
    ),
}
BY_EPOCH = {
    "schedule=step decay-every=3 decay-factor=0.5": lambda o: lr_scheduler.StepLR(o, 3, 0.5),
    "schedule=plateau": lambda o: lr_scheduler.ReduceLROnPlateau(o, "max", patience=2),
    "schedule=plateau plateau-patience=0 decay-factor=0.5 min-lr=0.005": lambda o: (
        lr_scheduler.ReduceLROnPlateau(o, "max", 0.5, 0, min_lr=0.005)
    ),
}


def final_weights(optimizer_for, clip_norm=math.inf, schedule_for=shapes.get_constant_schedule):
    """The gradients' lengths run from 0.5 to 5. One weight's are about as small as the epsilons."""
    weights = torch.tensor([math.cos(i) for i in range(WEIGHTS)], requires_grad=True)
    optimizer = optimizer_for([weights])
    schedule = schedule_for(optimizer)
    for step in range(STEPS):
        scales = [1e-9] + [0.3 + step % 4 * 0.8] * (WEIGHTS - 1)
        weights.grad = torch.tensor([s * math.sin(1 + i + 0.4 * i * step) for i, s in enumerate(scales)])
        torch.nn.utils.clip_grad_norm_([weights], clip_norm)
        optimizer.step()
        schedule.step()
    return weights.tolist()


def rates(schedule_for, every):
    optimizer = optim.SGD([torch.zeros(1)], RATE)
    schedule = schedule_for(optimizer)
    for step in range(STEPS):
        yield optimizer.param_groups[0]["lr"]
        optimizer.step()
        if (step + 1) % every == 0:
            watches = isinstance(schedule, lr_scheduler.ReduceLROnPlateau)
            schedule.step(*[FIGURES[step // EPOCH_STEPS]] * watches)


def print_case(flags, values, digits):
    words = [f"{value:.{digits}g}" for value in values]
    lines = [", ".join(words[i : i + 7]) for i in range(0, len(words), 7)]
    print(f'    {{"{flags}",\n     {{' + ",\n      ".join(lines) + "}},")


def main():
    versions = f"torch {torch.__version__} and transformers {transformers.__version__}"
    print(f"/* Made by optimizers.py, with {versions}. */")
    print(f"enum {{ WEIGHTS = {WEIGHTS}, STEPS = {STEPS}, EPOCH_STEPS = {EPOCH_STEPS} }};")
    print(f"static const double peak_rate = {RATE}, figures[] = {{{str(FIGURES)[1:-1]}}};")
    print("typedef struct {\n    const char *flags;\n    double values[STEPS];\n} expectation;")
    print("\nstatic const expectation final_weights[] = {")
    for flags, optimizer_for in OPTIMIZERS.items():
        print_case(flags, final_weights(optimizer_for), 9)
        more = "schedule=cosine warmup=0.1"
        print_case(f"{flags} clip-norm=2 {more}", final_weights(optimizer_for, 2, BY_STEP[more]), 9)
    print("};\n\nstatic const expectation rates[] = {")
    for table, every in (BY_STEP, 1), (BY_EPOCH, EPOCH_STEPS):
        for flags, schedule_for in table.items():
            print_case(flags, rates(schedule_for, every), 11)
    print("};")


if __name__ == "__main__":
    main()
