"""NETtalk's network: one-hot inputs, logistic hidden and output units, and the entropic error.

An input is the list of the rows of `W1` that it switches on, so the first layer is a few sums.
"""

from typing import NamedTuple

from ..compiled.elementary import exp
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, add_to, load, minimum, splat, store, total

OUTPUT_WIDTH = 4 * WIDTH
_DRIFT = 1e-100  # keeps idle weights and their momentum from decaying into slow subnormal numbers


class Network(NamedTuple):
    """Hidden units are padded to whole vectors, and outputs to OUTPUT_WIDTH."""

    W1: Array  # (inputs + 1, padded hidden): the last row holds the thresholds
    W2: Array  # (hidden + 1, OUTPUT_WIDTH): likewise
    step1: Array  # the next change of W1
    step2: Array
    hidden: Array  # (padded hidden,)
    blame: Array  # (padded hidden,): the error sent back to each hidden unit
    output: Array  # (OUTPUT_WIDTH,)


class Words(NamedTuple):
    first_letter: Array  # (words + 1,)
    active: Array  # (letters, window): rows of W1, with -1 outside the word
    target: Array  # (letters,): a row of `codes`
    codes: Array  # (targets, OUTPUT_WIDTH): what the outputs should be
    real: Array  # (OUTPUT_WIDTH,): 1 for an output, 0 for padding


@inline
def _logistic(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + exp(minimum(-1.0 * x, 100.0)))


@subroutine
def _forward(net: Network, active: Array) -> None:
    for j in range(0, len(net.hidden), WIDTH):
        field = load(net.W1, (len(net.W1) - 1, j))
        for row in active:
            if row >= 0:
                field += load(net.W1, (row, j))
        store(net.hidden, j, _logistic(field))
    H, W2 = len(net.W2) - 1, net.W2
    a, b, c, d = load(W2, (H, 0)), load(W2, (H, WIDTH)), load(W2, (H, 2 * WIDTH)), load(W2, (H, 3 * WIDTH))
    for j in range(H):
        a += net.hidden[j] * load(W2, (j, 0))
        b += net.hidden[j] * load(W2, (j, WIDTH))
        c += net.hidden[j] * load(W2, (j, 2 * WIDTH))
        d += net.hidden[j] * load(W2, (j, 3 * WIDTH))
    store(net.output, 0, _logistic(a))
    store(net.output, WIDTH, _logistic(b))
    store(net.output, 2 * WIDTH, _logistic(c))
    store(net.output, 3 * WIDTH, _logistic(d))


@inline
def _miss(net: Network, words: Words, letter: int, k: int) -> Lanes:
    return load(words.codes, (words.target[letter], k)) - load(net.output, k) * load(words.real, k)


@inline
def _backward(net: Network, words: Words, letter: int, rate: float) -> None:
    """Add one letter's gradient step. With the entropic error, an output's δ is just its miss."""
    H = len(net.W2) - 1
    for k in range(0, OUTPUT_WIDTH, WIDTH):
        store(net.output, k, rate * _miss(net, words, letter, k))
        add_to(net.step2, (H, k), load(net.output, k))
    for j in range(H):
        back, activity = splat(0.0), net.hidden[j]
        for k in range(0, OUTPUT_WIDTH, WIDTH):
            delta = load(net.output, k)
            back += delta * load(net.W2, (j, k))
            add_to(net.step2, (j, k), activity * delta)
        net.blame[j] = total(back)
    for j in range(0, len(net.hidden), WIDTH):
        delta = load(net.blame, j) * load(net.hidden, j) * (1.0 - load(net.hidden, j))
        add_to(net.step1, (len(net.W1) - 1, j), delta)
        for row in words.active[letter]:
            if row >= 0:
                add_to(net.step1, (row, j), delta)


@inline
def _apply(W: Array, step: Array, momentum: float, decay: float) -> None:
    for flat in range(0, W.size, WIDTH):
        change = load(step, (0, flat)) - decay * load(W, (0, flat))
        add_to(W, (0, flat), change)
        store(step, (0, flat), momentum * change + _DRIFT)


@kernel
def learn_words(net: Network, words: Words, order: Array, decays: Array, rate: float, momentum: float) -> None:
    """One update for each word of `order`, which takes decays[word] times each weight off its step."""
    for word in order:
        for letter in range(words.first_letter[word], words.first_letter[word + 1]):
            _forward(net, words.active[letter])
            _backward(net, words, letter, rate)
        _apply(net.W1, net.step1, momentum, decays[word])
        _apply(net.W2, net.step2, momentum, decays[word])


@kernel
def respond(net: Network, words: Words, outputs: Array) -> float:
    """Fill outputs: (letters, OUTPUT_WIDTH). Returns the squared error, summed over everything."""
    square = splat(0.0)
    for letter in range(len(words.target)):
        _forward(net, words.active[letter])
        for k in range(0, OUTPUT_WIDTH, WIDTH):
            store(outputs, (letter, k), load(net.output, k))
            square += _miss(net, words, letter, k) * _miss(net, words, letter, k)
    return total(square)
