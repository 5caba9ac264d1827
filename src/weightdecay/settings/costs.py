"""Rough estimates of the time and the memory that one point needs, for every kind of experiment.

They serve to size jobs, to print `snakemake cost`, to refuse a point that could never finish, and to tell a solver how
often to pause for Ctrl-C. They must never change a number in a result. That is why this file is left out of the hash
of the code, and can be tuned without computing any stored point again. Anything that does decide a number belongs
with the settings or the solver.

Each formula counts operations, and multiplies them by times that were fitted on one core with AVX2.
`tests/benchmarks/costs.py` compares the estimates with CPU time, and `tests/test_memory.py` with allocated memory.
"""

from functools import lru_cache, singledispatch

import numpy as np

from .base import SettingsError
from .control import Optimize
from .dynamics import Averaged, Ode
from .examples import Examples
from .monte_carlo import MonteCarlo
from .nettalk import Nettalk
from .numbers import grid_values
from .parts import Shape, count_variables, parts_of
from .perceptron import Nonlinear, Perceptron, PerceptronMonteCarlo
from .run import Run
from .scenario import Scenario
from .schedule import peak
from .stationary import Branch, CriticalDecay, FixedPoint, Stationary

MAX_SECONDS = 10_000_000  # A point is refused if it would take longer than this on one core, which is four months.
MAX_BYTES = 64e9  # It is also refused if one thread would need more memory than this.
PAUSE_SECONDS = 0.1  # A compiled loop returns to Python about this often, so that Ctrl-C can stop it.

_DOUBLE = 8.0  # This is the size of one number in bytes.


@singledispatch
def seconds(run: Run) -> float:
    """Return the estimated time of a point on one core. A kind that registers no formula counts as a millisecond."""
    return 1e-3


@singledispatch
def working_bytes(run: Run) -> float:
    """Return the estimated memory of one thread, apart from the outputs. Without a formula, it counts as none."""
    return 0.0


def checked_seconds(run: Run) -> float:
    """Return `seconds(run)`, but refuse a point whose time or memory would be past the limit."""
    time, memory = seconds(run), working_bytes(run)
    if time > MAX_SECONDS:
        raise SettingsError(f"one point would take about {time:.0e} s, past the limit of {MAX_SECONDS:.0e} s")
    if memory > MAX_BYTES:
        raise SettingsError(
            f"one point would need about {memory / 1e9:,.0f} GB, past the limit of {MAX_BYTES / 1e9:.0f} GB"
        )
    return time


def steps_between_pauses(run: Averaged) -> int:
    """Return how many steps the integrator should take before it returns to Python."""
    return max(int(PAUSE_SECONDS / step_seconds(run)), 1)


def examples_between_pauses(run: MonteCarlo) -> int:
    """Return how many examples a simulation should work through before it returns to Python."""
    return max(int(PAUSE_SECONDS / example_seconds(run)), 1)


def _examples_of(scenario: Scenario) -> Examples | None:
    """Return the user's data, if the scenario has any and the file exists."""
    return scenario.spectrum.examples_if_there() if scenario.spectrum else None


# Integrating the equations

_DRIFTS_PER_STEP = 6  # A Runge-Kutta step evaluates the right-hand side of the equations this often.
# This is the time of one average over four hidden fields, if student and teacher have the same activation.
_SECONDS_PER_AVERAGE = {"erf": 1e-9, "linear": 2e-10, "square": 4e-10, "relu": 5e-8, "tanh": 5e-7, "gelu": 5e-7}
_SECONDS_PER_OTHER_AVERAGE = 3e-6  # This is for any other activation, and for two different ones.


def _state_size(run: Averaged) -> int:
    """Return roughly how many numbers the integrator's state has.

    In each shell, each of the students' vectors has a row of overlaps with all the vectors, which is padded by up to
    seven entries. One more row holds the output weights.
    """
    student_vectors = run.K * (1 + count_variables(run, Shape.VECTOR))
    return (student_vectors + 1) * (student_vectors + run.all_teachers + 7) * run.shell_count


def drift_seconds(run: Averaged) -> float:
    """Return the time of one evaluation of the right-hand side of the equations.

    The η² term of Eq. (3) takes the most: it has an average for each pair of students and each pair of units, where
    a unit is a student or a teacher.
    """
    units = run.K + run.all_teachers
    student, teacher = run.activations
    per_average = _SECONDS_PER_OTHER_AVERAGE
    if isinstance(student, str) and student == teacher:
        per_average = _SECONDS_PER_AVERAGE.get(student, per_average)

    overhead = 2e-7
    averages = run.K * (run.K + 1) / 2 * units**2 * per_average
    matrix_products = 1e-10 * units * _state_size(run)
    # Adam also needs the mean square of each output weight's gradient, if those weights learn.
    needs_F_square = run.may_use("eta_v") and any(part.needs_F_square for part in parts_of(run).values())
    for_adam = 2e-7 * run.K * units**2 if needs_F_square else 0.0
    return overhead + averages + matrix_products + for_adam


def step_seconds(run: Averaged) -> float:
    """Return the time of one step of the integrator."""
    return _DRIFTS_PER_STEP * drift_seconds(run)


@lru_cache(maxsize=1024)
def _largest_eigenvalue_of_data(examples: Examples) -> float:
    """Return the largest eigenvalue of the inputs' second moments, judging by at most 500 examples."""
    sample = examples.subsample(500)
    return float(np.linalg.eigvalsh(sample @ sample.T)[-1] / len(sample))


def _largest_eigenvalue(scenario: Scenario) -> float:
    """Return the largest eigenvalue of the inputs' covariance. It is taken to be 1 for data that are missing."""
    if examples := _examples_of(scenario):
        return _largest_eigenvalue_of_data(examples)
    if scenario.spectrum and not scenario.spectrum.data:
        eigenvalues, _ = scenario.spectrum.given_shells()
        return float(eigenvalues[0])
    return 1.0


def _step_count(run: Averaged, eta: float, alpha_end: float) -> float:
    """Return how many explicit steps reach `alpha_end`, if the learning rate is at most `eta`.

    Most steps are limited by stability rather than accuracy. Their length is then about 5 over the fastest rate at
    which anything relaxes, and that rate is at most the sum of the rates of learning, forgetting and decay.
    """
    is_adam = run.optimizer != "sgd"
    output_weight = 1.0 if run.v0 is None else max(1.0, float(np.abs(run.output_weights()[0]).max()))
    curvature = _largest_eigenvalue(run) * output_weight**2
    if run.T == "graded":  # The students grow as long as their teachers.
        curvature *= run.teachers**0.5
    if is_adam:  # Adam divides by the size of the gradient, which is mostly well below 1.
        curvature *= 8

    learning = run.K * (eta * curvature + peak(run.eta_v))
    forgetting = 2 * (run.momentum_rate or 0) + (run.adam_rate if is_adam else 0) + 2 * run.teacher_drift
    decay = 2 * peak(run.gamma) + peak(run.gamma_v)
    first_transient = 200
    return first_transient + alpha_end * (learning + forgetting + decay) / 5


@seconds.register
def _ode_seconds(run: Ode) -> float:
    """Return the time to set up an integration and take its steps, with a factor of 2 to spare."""
    steps = _step_count(run, peak(run.eta), run.times()[-1])
    if run.spectrum:  # A wide spectrum is integrated by fewer, implicit steps, unless its students come too close.
        steps = min(steps, 3e4 + steps / 8)
    return 6e-4 + 2 * steps * step_seconds(run)


@working_bytes.register
def _integration_bytes(run: Averaged) -> float:
    """Return the memory of one integration, from the sizes of its largest arrays."""
    shells = run.shell_count
    units = run.K + run.all_teachers
    vectors = units + run.K * count_variables(run, Shape.VECTOR)
    overlaps = vectors * (vectors + 1) / 2
    teachers_move = vectors > units or any(part.moves_teachers for part in parts_of(run).values())
    constant_overlaps = 0 if teachers_move else run.all_teachers * (run.all_teachers + 1) / 2
    moving_overlaps = overlaps - constant_overlaps
    padded_shells = shells + 7  # The shells are padded to a multiple of eight.
    state = overlaps * padded_shells
    free_entries = moving_overlaps * shells

    numbers = 32 * state  # The stages of a step and the model's own arrays take about 24 states, and the rest is spare.
    numbers += 2 * len(run.times()) * (units + 1) * (units + 8)  # These are the records, and the outputs made of them.
    if shells > 1 and shells * moving_overlaps**2 <= 2e7:  # Implicit steps keep a block of the Jacobian for each shell.
        numbers += 1.25 * moving_overlaps * (moving_overlaps * padded_shells + state)
    if free_entries <= 2000:  # A run that comes to rest needs the whole Jacobian, and its complex eigenvectors.
        numbers += 12 * free_entries**2
    if examples := _examples_of(run):  # The covariance of the data is diagonalised.
        numbers += 6 * examples.shape[1] ** 2
    return _DOUBLE * numbers


# Searching for the best schedule


def _steps_across_window(run: Optimize) -> float:
    """Return the steps of one integration in a search. Each interval of the schedule ends a step."""
    eta = peak(run.eta)
    if run.is_control("eta"):  # A search tries rates up to its bound, but learning is unstable above about 3/K.
        _, upper_bound = run.bounds["eta"]
        eta = max(eta, min(upper_bound, 3 / run.K))
    return _step_count(run, eta, run.alpha_end) + run.intervals


@seconds.register
def _optimize_seconds(run: Optimize) -> float:
    """Return the time of all the descents of a search, and of the simulations that test its schedule."""
    # A gradient takes one integration forwards and the adjoint backwards, which is twice as slow.
    iteration = 3 * _steps_across_window(run) * step_seconds(run) + 1e-3
    iterations = min(run.max_iterations, 50 + 3 * run.intervals * len(run.controls))
    descent = iterations * iteration
    searches = 6 if run.search == "wide" else 1
    if not run.N:
        return searches * descent
    # Each search uses four drawn starts, and a last descent uses them all. Then the simulations are run twice, with
    # the schedule and without it.
    return (4 * searches + run.starts) * descent + 2 * seconds(run.replay())


@working_bytes.register
def _optimize_bytes(run: Optimize) -> float:
    """Return the memory of a search. The adjoint keeps every stage of every step, with a factor of 3 to spare."""
    stages = 3 * _steps_across_window(run) * _DRIFTS_PER_STEP
    return _integration_bytes(run) + _DOUBLE * stages * _state_size(run)


# Fixed points


def _as_integration(run: Stationary) -> Ode:
    """Return an integration of the same equations. Its start does not matter for the cost."""
    return run.in_time(start="random", Q0=None, R0=None)


def _one_fixed_point_seconds(run: Stationary) -> float:
    """Return the time to find one fixed point and its stability."""
    if run.is_reduced():  # There are four equations, whatever K is.
        return 8e-3
    entries = run.entries()
    drifts = 300 + 60 * entries  # Most are for Jacobians, which are found by finite differences.
    eigenvalues = 4e-9 * entries**3
    return 1e-2 + drifts * drift_seconds(_as_integration(run)) + eigenvalues


@seconds.register
def _fixed_point_seconds(run: FixedPoint) -> float:
    """Return the time to find a fixed point, and to fill in its K × K matrices."""
    return _one_fixed_point_seconds(run) + 5e-8 * run.K**2


@seconds.register
def _branch_seconds(run: Branch) -> float:
    """Return the time of a typical branch, which is that of 75 fixed points."""
    return 75 * _fixed_point_seconds(run)


@seconds.register
def _critical_decay_seconds(run: CriticalDecay) -> float:
    """Return the time of a typical search for the critical decay, counted in fixed points.

    If the output weights learn, the search mostly has to follow the students from the plateau at many decays.
    """
    fixed_points = 150 if run.may_use("eta_v") else 40
    return fixed_points * _one_fixed_point_seconds(run)


@working_bytes.register
def _stationary_bytes(run: Stationary) -> float:
    """Return the memory to find a fixed point. The reduced equations need next to none.

    The full equations are integrated towards the point. That estimate already covers the Jacobian and its
    eigenvectors, which a run that comes to rest needs too.
    """
    return 0.0 if run.is_reduced() else _integration_bytes(_as_integration(run))


# Simulations of on-line learning


def example_seconds(run: MonteCarlo) -> float:
    """Return the time that one block of replicas spends on one example. An operation counts as a nanosecond."""
    vectors, length = run.vector_count(), run.vector_length()
    # The input is a random vector, and so is the step of each teacher that drifts.
    random_vectors = 1 + (run.all_teachers if run.teacher_drift else 0)
    if run.method == "overlaps":
        # After each random vector, those that have moved are rotated back into their span.
        moving_vectors = vectors if run.teacher_drift else vectors - run.all_teachers
        rotations = random_vectors * length * moving_vectors**2 / 3
        operations = length * (12 * random_vectors + vectors) + rotations
    else:
        # Each vector is read for its field and written for its update, eight coordinates at a time.
        operations = length / 8 * (14 * random_vectors + 2 * vectors)
    operations += 25 * (run.K + run.all_teachers)  # Each unit evaluates its activation.
    if run.is_mixed():  # The input is multiplied by a matrix.
        operations += length**2 / 4
    return 1e-7 + 1e-9 * operations


@seconds.register
def _monte_carlo_seconds(run: MonteCarlo) -> float:
    """Return the time for all the blocks to train, and to measure the training error at each recording time."""
    trained_on = run.times()[-1] * run.N * run.batch
    measured_on = (run.train_size or 0) * len(run.times())
    blocks = run.threads()
    return blocks * (3e-4 + (trained_on + measured_on) * example_seconds(run))


@working_bytes.register
def _monte_carlo_bytes(run: MonteCarlo) -> float:
    """Return the memory of one block of replicas, which is mostly its records and its vectors."""
    units = run.K + run.all_teachers
    # The overlaps are recorded for all eight SIMD lanes, and then copied for each replica of the block.
    records = len(run.times()) * (units + 1) * (8 * units + run.block_size() * (units + 8))

    padded_length = run.vector_length() + 16
    vectors = run.block_size() * (run.vector_count() + units) + 4 * units  # This includes copies for the start.
    vectors_of_inputs = run.stored_examples() / 2  # A training set is kept in single precision.
    examples = _examples_of(run)
    if examples:
        vectors_of_inputs += examples.shape[0]
    if examples or run.is_mixed():  # Finding the inputs' eigenvectors takes three square matrices.
        vectors_of_inputs += 3 * padded_length
    return _DOUBLE * (records + padded_length * (vectors + vectors_of_inputs))


# Training on a fixed set, as in Krogh and Hertz


@seconds.register
def _perceptron_seconds(run: Perceptron) -> float:
    """Return the time of the theory. It is a closed form at convergence, and needs an integral at a finite time."""
    values = len(grid_values(run.alpha)) * len(grid_values(run.decay))
    per_value = 1e-7 if run.time is None else 2e-5 * len(grid_values(run.time))
    return 2e-4 + values * per_value


@seconds.register
def _perceptron_monte_carlo_seconds(run: PerceptronMonteCarlo) -> float:
    """Return the time to diagonalise each training set once, and to evaluate it for every decay and time."""
    fits = len(grid_values(run.decay)) * len(grid_values(run.time or 0.0))
    per_replica = 0.0
    for alpha in grid_values(run.alpha):
        # The matrix of second moments takes αN³ operations, and its eigenvectors the cube of its rank.
        diagonalising = run.N**3 * (alpha + 2 * min(alpha, 1) ** 3)
        evaluating = fits * run.N * (run.N + 300)
        per_replica += 2e-4 + 1e-10 * (diagonalising + evaluating)
    return run.replicas * per_replica


@working_bytes.register
def _perceptron_monte_carlo_bytes(run: PerceptronMonteCarlo) -> float:
    """Return the memory for three copies of the largest training set, and for five N × N matrices."""
    return _DOUBLE * run.N**2 * (3 * grid_values(run.alpha)[-1] + 5)


@seconds.register
def _nonlinear_seconds(run: Nonlinear) -> float:
    """Return the time of all the least-squares fits. Each iteration builds a Jacobian, and solves a linear system."""
    weights = run.K * run.N
    starts_near_minimum = run.start == "teacher" and run.p >= 2 * weights
    iterations = 15 if starts_near_minimum else 150
    iteration = 3e-6 + 5e-9 * run.p * weights + 1e-10 * weights**2 * (run.p + weights)
    signs_of_noise = 2 if run.sigma2 else 1
    fits = run.replicas * signs_of_noise * len(grid_values(run.decay))
    return 3e-3 + fits * iterations * iteration


@working_bytes.register
def _nonlinear_bytes(run: Nonlinear) -> float:
    """Return the memory for six arrays of the Jacobian's size, and 30 MB for everything else."""
    return 3e7 + 6 * _DOUBLE * run.jacobian_size()


@seconds.register
def _nettalk_seconds(run: Nettalk) -> float:
    """Return the time to read the corpus and to run every epoch. Testing on a word takes half as long as training."""
    words_per_epoch = run.words + run.test_words / 2
    return 0.2 + 1e-7 * run.hidden * run.epochs * words_per_epoch
