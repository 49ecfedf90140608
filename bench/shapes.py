"""Networks for the benchmarks, as labels and extents."""

import random
from typing import NamedTuple

from opt_einsum import get_symbol


class Network(NamedTuple):
    name: str
    inputs: list[list[int]]
    output: list[int]
    extents: dict[int, int]

    def shape(self, labels: list[int]) -> tuple[int, ...]:
        return tuple(self.extents[label] for label in labels)

    def expression(self) -> str:
        *inputs, output = ("".join(map(get_symbol, labels)) for labels in [*self.inputs, self.output])
        return ",".join(inputs) + "->" + output


def written(name: str, expression: str, **extents: int) -> Network:
    *inputs, output = ([ord(c) - ord("a") for c in term] for term in expression.replace("->", ",").split(","))
    return Network(name, inputs, output, {ord(label) - ord("a"): extent for label, extent in extents.items()})


def chain(count: int, seed: int) -> Network:
    """Matrices of random sizes."""
    draw = random.Random(seed)
    extents = {i: draw.randint(4, 400) for i in range(count + 1)}
    return Network(f"chain-{count}", [[i, i + 1] for i in range(count)], [0, count], extents)


def overlap(sites: int, seed: int) -> Network:
    """Of two matrix product states."""
    draw = random.Random(seed)
    inputs = [
        [3 * i, *(3 * j + side for j in (i - 1, i) if 0 <= j < sites - 1)]
        for side in (1, 2)
        for i in range(sites)
    ]
    return Network(
        f"overlap-{sites}", inputs, [], {i: draw.randint(8, 64) if i % 3 else 2 for i in range(3 * sites)}
    )


def _graph(name: str, nodes: int, edges: list[tuple[int, int]], seed: int) -> Network:
    draw = random.Random(seed)
    inputs = [[i for i, edge in enumerate(edges) if node in edge] for node in range(nodes)]
    return Network(name, inputs, [], {i: draw.randint(2, 5) for i in range(len(edges))})


def lattice(rows: int, columns: int, seed: int) -> Network:
    nodes = rows * columns
    edges = [(i, i + 1) for i in range(nodes) if (i + 1) % columns]
    edges += [(i, i + columns) for i in range(nodes - columns)]
    return _graph(f"lattice-{rows}x{columns}", nodes, edges, seed)


def random_graph(nodes: int, seed: int) -> Network:
    """A ring, with a random chord at each node."""
    ends = random.Random(seed).sample(range(nodes), nodes)
    edges = [(i, (i + 1) % nodes) for i in range(nodes)] + list(zip(ends[::2], ends[1::2], strict=False))
    return _graph(f"graph-{nodes}", nodes, edges, seed)


def circuit(rows: int, columns: int, layers: int) -> Network:
    """An amplitude. The layers of two-qubit gates are those of examples/circuit.c."""
    qubits = rows * columns
    wire, labels = list(range(qubits)), qubits
    inputs = [[label] for label in wire]
    for layer in range(layers):
        for first in range(qubits):
            place, length, step = (
                (first // columns, rows, columns) if layer % 2 else (first % columns, columns, 1)
            )
            if place % 2 == layer // 2 % 2 and place + 1 < length:
                inputs.append([labels, labels + 1, wire[first], wire[first + step]])
                wire[first], wire[first + step], labels = labels, labels + 1, labels + 2
    inputs += [[label] for label in wire]
    return Network(f"circuit-{rows}x{columns}x{layers}", inputs, [], dict.fromkeys(range(labels), 2))
