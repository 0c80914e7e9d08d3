"""Prints layers.inc, the values that test_layers.c expects. Needs torch."""

import torch
from torch import nn

WIDTH = 4
POINTS = [-120, -20, -5, -2, -0.75, -0.01, 0, 0.01, 0.3, 1, 2.5, 6, 20, 120]

# In the order of tg_activation.
ACTIVATIONS = [nn.ReLU(), nn.LeakyReLU(), nn.ELU(), nn.GELU(), nn.SiLU(), nn.Tanh(), nn.Sigmoid()]


def braced(values):
    words = [f"{value + 0:.9g}" for value in values.flatten().tolist()]
    return "{" + ",\n     ".join(", ".join(words[i : i + 6]) for i in range(0, len(words), 6)) + "}"


def print_struct(name, **arrays):
    fields = ", ".join(f"{field}[{values.numel()}]" for field, values in arrays.items())
    rows = ",\n    ".join(map(braced, arrays.values()))
    print(f"\nstatic const struct {{\n    double {fields};\n}} {name} = {{\n    {rows}}};")


def drawn(count):
    return torch.randn(count, requires_grad=True)


def print_activations():
    print(f"static const double points[POINTS] =\n    {braced(torch.tensor(POINTS))};")
    print("\nstatic const struct {\n    double values[POINTS], slopes[POINTS];\n} activations[] = {")
    for activation in ACTIVATIONS:
        x = torch.tensor(POINTS, requires_grad=True)
        y = activation(x)
        y.sum().backward()
        print(f"    /* {type(activation).__name__} */\n    {{{braced(y)},\n     {braced(x.grad)}}},")
    print("};")


def print_rms_norm():
    """The input is small enough for epsilon to show."""
    x, gain, dy = (drawn(WIDTH) / 20).detach().requires_grad_(), drawn(WIDTH), drawn(WIDTH)
    y = nn.functional.rms_norm(x, [WIDTH], gain, eps=1e-5)
    y.backward(dy)
    print_struct("rms_norm", x=x, gain=gain, dy=dy, y=y, dx=x.grad, d_gain=gain.grad)


def print_lstm():
    """With these weights the cell's two products are its input and its second bias."""
    cell = nn.LSTMCell(4 * WIDTH, WIDTH)
    nn.init.eye_(cell.weight_ih)
    nn.init.zeros_(cell.bias_ih)
    nn.init.zeros_(cell.weight_hh)
    x, before, dy = drawn(4 * WIDTH), drawn(2 * WIDTH), drawn(2 * WIDTH)
    y = torch.cat(cell(x, before.split(WIDTH)))
    y.backward(dy)
    gradients = {"d_input": x.grad, "d_hidden": cell.bias_hh.grad, "d_before": before.grad}
    print_struct("lstm", input=x, hidden=cell.bias_hh, before=before, dy=dy, y=y, **gradients)


def main():
    torch.manual_seed(0)
    print(f"/* Made by layers.py, with torch {torch.__version__}. */")
    print(f"enum {{ POINTS = {len(POINTS)}, WIDTH = {WIDTH} }};")
    print_activations()
    print_rms_norm()
    print_lstm()


if __name__ == "__main__":
    main()
