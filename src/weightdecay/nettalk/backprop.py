"""NETtalk's network, and its training by back-propagation with momentum and weight decay.

For the inputs ξ, the hidden units h and the outputs o are

    h_j = g(Σ_i ξ_i W1_ij),    o_k = g(Σ_j h_j W2_jk),    g(x) = 1/(1 + exp(-x)),

where each sum includes a threshold, which is the weight from a unit that is always 1. As in section 6 of Krogh and
Hertz, the error on the targets t is the entropic one, E₀ = -Σ_k [t_k ln o_k + (1 - t_k) ln(1 - o_k)].

At most seven inputs are 1, one for each letter in the window, and the rest are 0. An input is therefore given as the
list of the rows of `W1` that it switches on, and the first layer is a sum of those rows.
"""

from typing import NamedTuple

from ..compiled.elementary import exp
from ..compiled.jit import inline, kernel, subroutine
from ..compiled.lanes import WIDTH, Array, Lanes, add_to, load, minimum, splat, store, total

OUTPUT_WIDTH = 4 * WIDTH  # the 26 outputs, padded to whole vectors
# Adding this to every step keeps unused weights from decaying into subnormal numbers, on which a CPU is very slow.
_TINY_STEP = 1e-100


class Network(NamedTuple):
    """The weights, and room to work in. Hidden units are padded to whole vectors, and outputs to OUTPUT_WIDTH."""

    W1: Array  # (inputs + 1, padded hidden units), with the thresholds in the last row
    W2: Array  # (hidden units + 1, OUTPUT_WIDTH), with the thresholds in the last row
    step1: Array  # the next change of W1, as far as it has been summed
    step2: Array  # the next change of W2, as far as it has been summed
    hidden: Array  # (padded hidden units,): h for the current letter
    hidden_error: Array  # (padded hidden units,): Σ_k W2_jk δ_k, the error that is propagated back to each hidden unit
    output: Array  # (OUTPUT_WIDTH,): o for the current letter, which `_backward` replaces by δ


class Words(NamedTuple):
    """A set of words as the network sees it. The letters of all the words are numbered consecutively."""

    first_letter: Array  # (words + 1,): where each word begins, and then the number of letters
    active_inputs: Array  # (letters, window): the row of W1 for each place in the window, or -1 outside the word
    target: Array  # (letters,): the row of `codes` that holds the letter's targets t
    codes: Array  # (phonemes × stresses, OUTPUT_WIDTH): the targets for each combination of a phoneme and a stress
    output_mask: Array  # (OUTPUT_WIDTH,): 1 for an output, and 0 for padding


@inline
def _logistic(x: Lanes) -> Lanes:
    """Return g(x). The exponent is limited so that it cannot overflow."""
    return 1.0 / (1.0 + exp(minimum(-1.0 * x, 100.0)))


@subroutine
def _forward(net: Network, active_inputs: Array) -> None:
    """Fill `net.hidden` and `net.output` for one letter."""
    for j in range(0, len(net.hidden), WIDTH):
        field = load(net.W1, (len(net.W1) - 1, j))
        for row in active_inputs:
            if row >= 0:
                field += load(net.W1, (row, j))
        store(net.hidden, j, _logistic(field))
    # The fields of the outputs fill four vectors. Summing them side by side keeps all four in registers.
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
def _output_error(net: Network, words: Words, letter: int, k: int) -> Lanes:
    """Return t - o for the eight outputs from k on, after `_forward`. It is 0 for the padding."""
    return load(words.codes, (words.target[letter], k)) - load(net.output, k) * load(words.output_mask, k)


@inline
def _backward(net: Network, words: Words, letter: int, rate: float) -> None:
    """Add -rate ∂E₀/∂W for one letter to the steps of both layers, after `_forward`.

    With δ_k = rate (t_k - o_k), in which the entropic error has cancelled the slope of g, that is

        step2_jk += h_j δ_k,    step1_ij += ξ_i h_j (1 - h_j) Σ_k W2_jk δ_k.
    """
    H = len(net.W2) - 1
    for k in range(0, OUTPUT_WIDTH, WIDTH):
        store(net.output, k, rate * _output_error(net, words, letter, k))
        add_to(net.step2, (H, k), load(net.output, k))
    for j in range(H):
        error, activity = splat(0.0), net.hidden[j]
        for k in range(0, OUTPUT_WIDTH, WIDTH):
            delta = load(net.output, k)
            error += delta * load(net.W2, (j, k))
            add_to(net.step2, (j, k), activity * delta)
        net.hidden_error[j] = total(error)
    for j in range(0, len(net.hidden), WIDTH):
        delta = load(net.hidden_error, j) * load(net.hidden, j) * (1.0 - load(net.hidden, j))
        add_to(net.step1, (len(net.W1) - 1, j), delta)
        for row in words.active_inputs[letter]:
            if row >= 0:
                add_to(net.step1, (row, j), delta)


@inline
def _update(W: Array, step: Array, momentum: float, decay: float) -> None:
    """Change one layer's weights by Eq. (2), in discrete steps and with momentum:

        ΔW = momentum × (the previous ΔW) - rate ∂E₀/∂W - decay × W.

    `step` holds the first two terms on entry, and the first term of the next update on return.
    """
    for flat in range(0, W.size, WIDTH):
        change = load(step, (None, flat)) - decay * load(W, (None, flat))
        add_to(W, (None, flat), change)
        store(step, (None, flat), momentum * change + _TINY_STEP)


@kernel
def learn_words(net: Network, words: Words, order: Array, decays: Array, rate: float, momentum: float) -> None:
    """Update the weights once for each word whose number is in `order`, with the gradient summed over its letters.

    `decays` holds, for each word, the fraction of every weight that its update subtracts.
    """
    for word in order:
        for letter in range(words.first_letter[word], words.first_letter[word + 1]):
            _forward(net, words.active_inputs[letter])
            _backward(net, words, letter, rate)
        _update(net.W1, net.step1, momentum, decays[word])
        _update(net.W2, net.step2, momentum, decays[word])


@kernel
def respond(net: Network, words: Words, outputs: Array) -> float:
    """Fill `outputs`, of shape (letters, OUTPUT_WIDTH), and return Σ (t - o)² over all letters and outputs."""
    squared_error = splat(0.0)
    for letter in range(len(words.target)):
        _forward(net, words.active_inputs[letter])
        for k in range(0, OUTPUT_WIDTH, WIDTH):
            store(outputs, (letter, k), load(net.output, k))
            error = _output_error(net, words, letter, k)
            squared_error += error * error
    return total(squared_error)
