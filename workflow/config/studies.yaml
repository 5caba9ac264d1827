# The runs behind docs/findings.md. The config.yaml at the top includes this file.
#
# Each study has a section, headed by the command that makes it. `snakemake studies` makes them all,
# and `snakemake cost` says what that takes.

shared:
  # The scenarios of the papers' figures, as in config.yaml. An anchor does not reach from one file to another.
  fig1: &fig1
    K: 3
    M: 3
    eta: 0.2
    Q0: [[0.1, 0, 0], [0, 0.25, 0], [0, 0, 0.4]]
    R0: [[9e-4, 2e-4, 4e-4], [1e-4, 7e-4, 3e-4], [5e-4, 2e-4, 8e-4]]
  fig5: &fig5
    K: 3
    M: 2
    eta: 0.7
    Q0: [[0.1, 0, 0], [0, 0.25, 0], [0, 0, 0.4]]
    R0: [[9e-7, 2e-7], [1e-7, 7e-7], [5e-7, 2e-7]]
  fig6: &fig6
    K: 2
    M: 2
    eta: 1 # the optimiser's first guess
    sigma2: 0.01
    Q0: [[0.1, 0], [0, 0.4]]
    R0: [[9e-7, 2e-7], [1e-7, 7e-7]]
  fig5_window: &fig5_window {<<: *fig5, alpha_end: 600, bounds: {gamma: [-0.1, 0.1], eta: [0, 4]}}
  fig6_window: &fig6_window {<<: *fig6, alpha_end: 300, bounds: {gamma: [-0.2, 0.2], eta: [0, 4]}}

experiments:
  # ---- snakemake phase_diagram: what becomes of the student, across η and γ ----

  phases:
    kind: ode
    target: phase_diagram
    alpha: [1e5]
    rtol: 1e-5
    keep: [R, escape_alpha]
    sweep:
      K: [2, 3, 5]
      sigma2: [0, 0.1]
      start: [random, near_teacher]
      eta: &phase_rates {start: 0.05, stop: 4, num: 40, log: true}
      gamma: {start: 5e-4, stop: 0.4, num: 40, log: true}

  phase_boundaries:
    kind: critical_decay
    target: phase_diagram
    sweep:
      K: [2, 3, 5]
      sigma2: [0, 0.1]
      eta: *phase_rates

  phase_examples:
    kind: ode
    target: phase_diagram
    <<: *fig1
    alpha: {start: 10, stop: 1e5, num: 401, log: true}
    keep: [eps_g]
    sweep:
      gamma: [0.005, 0.007, 0.009]

  # ---- snakemake bifurcation: where the plateau and the specialized state coexist ----

  bifurcation_branches:
    kind: branch
    target: bifurcation
    M: 3
    eta: 0.2
    stop: 0.01
    keep: [eps_g, R, stable, fold, stability_change]
    sweep:
      K: [3, 5]
      phase: [symmetric, specialized]

  bifurcation_sweeps: # γ goes slowly up, and then down
    kind: ode
    target: bifurcation
    M: 3
    eta: 0.2
    alpha: {stop: 2e6, num: 401}
    keep: [R]
    points:
      - {K: 3, start: near_teacher, gamma: {alpha: [0, 2e6], values: [0.0075, 0.0085], shape: lines}}
      - {K: 3, start: random, gamma: {alpha: [0, 2e6], values: [0.0081, 0.0075], shape: lines}}
      - {K: 5, start: near_teacher, gamma: {alpha: [0, 2e6], values: [0.0055, 0.0075], shape: lines}}
      - {K: 5, start: random, gamma: {alpha: [0, 2e6], values: [0.0065, 0.0055], shape: lines}}

  bifurcation_ends:
    kind: ode
    target: bifurcation
    M: 3
    eta: 0.2
    alpha: [1e6]
    keep: [R]
    sweep:
      K: [3, 5]
      start: [near_teacher, random]
      gamma: {start: 0.0055, stop: 0.0085, num: 31}

  # ---- snakemake joint_control: η(α) and γ(α) together ----

  best_constants:
    kind: optimize
    target: joint_control
    intervals: 1
    points: [*fig5_window, *fig6_window]
    sweep:
      controls: [[eta], [eta, gamma]]

  joint_schedules:
    kind: optimize
    target: joint_control
    points:
      - {<<: *fig5_window, eta: {from: best_constants, at: {point: 0, controls: [eta]}}}
      - {<<: *fig6_window, eta: {from: best_constants, at: {point: 1, controls: [eta]}}}
    sweep:
      controls: [[gamma], [eta], [eta, gamma]]

  joint_windows: &joint_windows
    kind: optimize
    target: joint_control
    K: 3
    M: 2
    eta: 0.7
    alpha: [0]
    keep: [eps_g_optima]
    sweep: &joint_starts
      controls: [[eta], [eta, gamma]]
      alpha_end: [200, 300, 400, 500, 600, 800]
      start_scale: [1e-6, 1e-3]
      start_seed: [0, 1, 2, 3]

  joint_noisy_windows:
    <<: *joint_windows
    K: 2
    eta: 1
    sigma2: 0.01
    bounds: {gamma: [-0.2, 0.2]}
    sweep: {<<: *joint_starts, alpha_end: [150, 200, 300, 600, 1200, 3000]}

  # ---- snakemake finite_size: plateaus and schedules at finite N ----

  plateau_lengths: # no asymmetry at the start, so fluctuations alone end the plateau
    kind: monte_carlo
    target: finite_size
    <<: *fig1
    R0: [[0, 0, 0], [0, 0, 0], [0, 0, 0]]
    replicas: 48
    keep: [escape_alpha]
    points:
      - {gamma: 0, alpha: [1300]}
      - {gamma: 0.005, alpha: [2800]}
    sweep:
      N: [100, 300, 1000, 3000, 10000]

  replays_finite_N:
    kind: monte_carlo
    target: finite_size
    start: drawn
    start_per_replica: true
    replicas: 32
    keep: [eps_g]
    points: &replays
      - {K: 3, M: 2, eta: 0.7, alpha: [600], gamma: 0}
      - {K: 3, M: 2, eta: 0.7, alpha: [600], gamma: {from: fig5_control}}
      - {K: 2, sigma2: 0.01, alpha: [300], eta: {from: fig6_eta}, gamma: 0}
      - {K: 2, sigma2: 0.01, alpha: [300], eta: {from: fig6_eta}, gamma: {from: fig6_control}}
    sweep:
      N: [100, 1000, 10000]

  replays_other_starts:
    kind: ode
    target: finite_size
    keep: [eps_g]
    points: *replays
    sweep:
      start_scale: {start: 1e-8, stop: 0.1, num: 15, log: true}
      start_seed: {stop: 31, num: 32}

  finite_schedules: # made for starts drawn at N, and replayed from fresh ones
    kind: optimize
    target: finite_size
    K: 3
    M: 2
    eta: 0.7
    alpha_end: 250
    intervals: 20
    replicas: 96
    keep: [gain, gain_error, eps_g_simulated, eps_g_simulated_baseline]
    sweep:
      controls: [[gamma], [eta], [eta, gamma]]
      N: [100, 300, 1000, 3000, 10000]

  # ---- snakemake dropout: decay against dropout ----

  dropout_example:
    kind: optimize
    target: dropout
    K: 2
    M: 1
    eta: 1
    sigma2: 0.3
    start: drawn
    N: 1000
    starts: 8
    replicas: 64
    alpha_end: 10
    intervals: 50
    bounds: {gamma: [0, 1]}
    sweep:
      controls: [[gamma], [dropout], [dropout, gamma]]

  dropout_schedules: &dropout_schedules
    kind: optimize
    target: dropout
    start: drawn
    start_N: 1000
    intervals: 50
    bounds: {gamma: [0, 1]}
    alpha: &dropout_windows [3, 10, 30, 100, 300]
    keep: [eps_g, eps_g_baseline]
    points:
      - {K: 2, M: 1, eta: 1, sigma2: 0.3}
      - {K: 3, M: 2, eta: 0.5, sigma2: 0.1}
    sweep: &dropout_axes
      controls: [[gamma], [dropout], [dropout, gamma], [eta]]
      alpha_end: *dropout_windows
      start_seed: [0, 1, 2]

  dropout_constants:
    <<: *dropout_schedules
    intervals: 1
    sweep: {<<: *dropout_axes, controls: [[gamma], [dropout], [dropout, gamma]]}

  # ---- snakemake recycled_examples: a fixed training set ----

  recycled_sets:
    kind: monte_carlo
    target: recycled_examples
    K: 2
    eta: 0.5
    method: weights
    N: 100
    replicas: 32
    alpha: [1600, 1700, 1800, 1900, 2000]
    keep: [eps_g, eps_train]
    sweep:
      train_size: [200, 400, 800, 1600, 3200]
      sigma2: [0.03, 0.1, 0.3]
      gamma: [0, 2e-4, 4e-4, 8e-4, 0.0016, 0.0032, 0.0064, 0.0128, 0.0256, 0.0512, 0.1024, 0.2048]

  recycled_longer: # ten times as long, from other starts
    kind: monte_carlo
    target: recycled_examples
    K: 2
    eta: 0.5
    sigma2: 0.1
    method: weights
    N: 100
    replicas: 4
    alpha: [1600, 1800, 2000, 16000, 18000, 20000]
    keep: [eps_g]
    points: [{start_seed: 1, seed: 1}, {start_seed: 2, seed: 2}]
    sweep:
      train_size: [200, 400, 1600]
      gamma: [0, 0.0016, 0.0032, 0.0064, 0.0128, 0.0256, 0.0512]

  # ---- snakemake pruning: does decay remove spare units? ----

  pruning_ode: &pruning
    kind: ode
    target: pruning
    M: 2
    eta: 0.2
    sigma2: 0.01
    start: drawn
    start_N: 30
    alpha: [4000]
    keep: [Q, v]
    points: # each case at three decays; a trained second layer has the rate and decay of the first
      - {K: 3, gamma: 0}
      - {K: 3, gamma: 0.001}
      - {K: 3, gamma: 0.004}
      - {K: 4, gamma: 0}
      - {K: 4, gamma: 0.001}
      - {K: 4, gamma: 0.004}
      - {K: 4, gamma: 0, gamma_v: 0, eta_v: 0.2, v0: 0.5}
      - {K: 4, gamma: 0.001, gamma_v: 0.001, eta_v: 0.2, v0: 0.5}
      - {K: 4, gamma: 0.004, gamma_v: 0.004, eta_v: 0.2, v0: 0.5}
      - {K: 4, gamma: 0, gamma_v: 0, eta_v: 0.2, v0: [0.5, 0.5, -0.5, -0.5]}
      - {K: 4, gamma: 0.001, gamma_v: 0.001, eta_v: 0.2, v0: [0.5, 0.5, -0.5, -0.5]}
      - {K: 4, gamma: 0.004, gamma_v: 0.004, eta_v: 0.2, v0: [0.5, 0.5, -0.5, -0.5]}
    sweep:
      activation: [erf, relu]

  pruning_monte_carlo: {<<: *pruning, kind: monte_carlo, N: 200, replicas: 8}

  pruning_longer: # ten times as long, from other starts
    <<: *pruning
    kind: monte_carlo
    N: 50
    replicas: 1
    alpha: [38000, 38500, 39000, 39500, 40000]
    sweep:
      activation: [erf, relu]
      start_seed: [1, 2, 3, 4]

  # ---- snakemake spare_unit: a fixed decay, with noise and a spare unit ----

  spare_unit_escapes:
    kind: ode
    target: spare_unit
    K: 3
    M: 2
    alpha: [80000]
    keep: [escape_alpha]
    points: &spare_unit
      - {eta: 0.2, sigma2: 0.1, gamma: 0}
      - {eta: 0.2, sigma2: 0.1, gamma: 0.003}
      - {eta: 0.2, sigma2: 1, gamma: 0}
      - {eta: 0.2, sigma2: 1, gamma: 0.003}
      - {eta: 0.7, sigma2: 0.1, gamma: 0}
      - {eta: 0.7, sigma2: 0.1, gamma: 0.01}
    sweep:
      start_seed: {stop: 31, num: 32}

  spare_unit_simulated:
    kind: monte_carlo
    target: spare_unit
    K: 3
    M: 2
    N: 1000
    replicas: 48
    alpha: [1200]
    keep: [escape_alpha]
    points: *spare_unit

  spare_unit_errors:
    kind: ode
    target: spare_unit
    K: 3
    M: 2
    eta: 0.7
    sigma2: 0.1
    alpha: {start: 30, stop: 3e6, num: 101, log: true}
    keep: [eps_g]
    sweep:
      gamma: [0, 1e-4, 0.001]
      start_seed: {stop: 7, num: 8}

  # ---- snakemake grokking: the delay between fitting and generalizing ----

  grokking_theory: &grokking
    kind: perceptron
    target: grokking
    alpha: [0.95, 1.1, 1.5]
    decay: {start: 1e-5, stop: 0.1, num: 41, log: true}
    time: {start: 0.1, stop: 1e7, num: 161, log: true}
    sweep:
      w2: [4, 100]

  grokking_simulated:
    <<: *grokking
    kind: perceptron_monte_carlo
    decay: [1e-5, 1e-4, 0.001, 0.01]
    N: 1000
    replicas: 12

  # ---- snakemake robustness: the verdicts from other starts and seeds ----

  nonlinear_seeds:
    kind: nonlinear
    target: robustness
    N: 10
    sigma2: 1e-5
    relative_decay: true
    decay: [0, 0.25, 0.5, 1, 1.5, 2.5]
    replicas: 400
    keep: [F]
    sweep:
      K: [1, 2]
      p: [100, 400]
      seed: [0, 1, 2, 3]

  late_escapes:
    kind: ode
    target: robustness
    K: 3
    eta: 0.2
    alpha: [300000]
    keep: [escape_alpha, eps_g]
    sweep:
      gamma: [0, 0.005, 0.007, 0.009]
      start_seed: {stop: 31, num: 32}

  control_starts:
    kind: optimize
    target: robustness
    search: local
    start_scale: 1e-6
    keep: [eps_g, eps_g_baseline, escape_alpha, escape_alpha_baseline, gamma_opt]
    points:
      - {K: 3, M: 2, eta: 0.7, sigma2: 0, alpha_end: 600}
      - {K: 2, M: 2, eta: 1.6, sigma2: 0.01, alpha_end: 300, bounds: {gamma: [-0.2, 0.2]}}
      - {K: 2, M: 2, eta: 0.2, sigma2: 0, alpha_end: 1600}
    sweep:
      start_seed: {stop: 7, num: 8}

  # ---- snakemake power_law: inputs whose variances fall as a power of their rank ----

  power_law_decays: &power_law
    kind: ode
    target: power_law
    K: 2
    eta: 0.3
    sigma2: 0.01
    start: drawn
    start_N: 1000
    start_norm: 1
    alpha: [10, 100, 1000]
    keep: [eps_g]
    sweep:
      spectrum: &exponents # each over two decades of rank
        - {exponent: 0.25, decades: 0.5, shells: 8}
        - {exponent: 0.5, decades: 1, shells: 8}
        - {exponent: 1, decades: 2, shells: 8}
        - {exponent: 1.5, decades: 3, shells: 8}
        - {exponent: 2, decades: 4, shells: 8}
      start_norm: [0.25, 1]
      start_seed: [0, 1, 2, 3]
      gamma: {start: 1e-5, stop: 1, num: 41, log: true}

  power_law_schedules:
    <<: *power_law
    kind: optimize
    search: local
    intervals: 10
    bounds: {gamma: [0, 0.5]}
    keep: [eps_g, eps_g_baseline, gamma_opt]
    points: [{alpha_end: 100, alpha: [100]}, {alpha_end: 1000, alpha: [1000]}]
    sweep:
      spectrum: *exponents
      start_seed: [0, 1, 2, 3]

  power_law_simulated:
    <<: *power_law
    kind: monte_carlo
    N: 1000
    replicas: 16
    alpha: [100]
    points: [{gamma: 0}, {gamma: {from: power_law_schedules, at: {point: 0}}}]
    sweep:
      spectrum: *exponents

  # ---- snakemake drift: a teacher that wanders, or is replaced ----

  drift_theory: &drift
    kind: ode
    target: drift
    K: 2
    sigma2: 0.1
    alpha: [2000, 20000]
    keep: [eps_g]
    sweep:
      eta: [0.3, 1]
      teacher_drift: {start: 1e-4, stop: 0.1, num: 13, log: true}
      gamma: {start: 1e-5, stop: 1, num: 51, log: true}
      start: [random, near_teacher]

  drift_simulated:
    <<: *drift
    kind: monte_carlo
    eta: 1
    N: 200
    replicas: 8
    start: near_teacher
    alpha: {start: 300, stop: 1000, num: 71}
    sweep:
      teacher_drift: [0.001, 0.01, 0.1]
      gamma: [1e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]

  forgetting_theory: &forgetting
    kind: ode
    target: drift
    K: 2
    eta: 0.5
    sigma2: 0.01
    start: near_teacher
    task_overlap: 0.5
    switch_at: [100]
    alpha: [100, 100.5, 101, 101.5, 102, 103, 104, 105, 107, 110, 115, 120, 130, 150, 170, 200, 250, 300, 400, 600, 1100]
    keep: [eps_task]
    sweep:
      gamma: [0, 0.003, 0.01, 0.03]

  forgetting_simulated: {<<: *forgetting, kind: monte_carlo, N: 1000, replicas: 8}

  forgetting_starts: # from other starts, at other overlaps, and for ten times as long
    <<: *forgetting
    start: random
    switch_at: [3000]
    alpha: [3000, 3002, 3010, 3100, 4000, 13000]
    sweep:
      task_overlap: [0.2, 0.5, 0.9]
      gamma: [0, 0.003, 0.01]
      start_seed: [0, 1, 2, 3]

  # ---- snakemake fashion: Fashion-MNIST beside its theory; docs/findings.md says how to get the images ----

  fashion_theory: &fashion
    kind: ode
    target: fashion
    K: 2
    eta: 0.3
    sigma2: 0.01
    spectrum: {data: resources/fashion.npy}
    start: drawn
    start_N: 784
    start_norm: 1
    alpha: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
    keep: [eps_g]
    sweep:
      start_seed: [0, 1, 2]
      gamma: [0, 0.001, 0.003, 0.01, 0.03, 0.1]

  fashion_simulated:
    <<: *fashion
    kind: monte_carlo
    method: weights
    N: 784
    replicas: 2

  # ---- snakemake optimisers: AdamW, Adam with L2, and SGD ----

  optimiser_rates: &optimisers
    kind: ode
    target: optimisers
    K: 2
    sigma2: 0.1
    start: drawn
    start_N: 500
    alpha: [300, 3000]
    keep: [eps_g]
    sweep:
      optimizer: [sgd, adam, adamw]
      eta: {start: 0.005, stop: 1, num: 47, log: true}
      gamma: [0, 1e-4, 3e-4, 0.001, 0.003]
      start_seed: {stop: 7, num: 8}

  optimiser_simulated:
    <<: *optimisers
    kind: monte_carlo
    method: weights
    N: 500
    replicas: 8
    start_per_replica: true
    gamma: 3e-4
    alpha: [300]
    sweep:
      optimizer: [sgd, adam, adamw]
      eta: [0.01, 0.04, 0.1, 0.35]

  optimiser_epochs: &epochs # a fixed set, of 2N to 16N examples
    kind: monte_carlo
    target: optimisers
    K: 2
    sigma2: 0.1
    method: weights
    N: 50
    replicas: 16
    start: drawn
    start_per_replica: true
    alpha: [1500, 1600, 1700, 1800, 1900, 2000]
    keep: [eps_g]
    points:
      - {optimizer: sgd, eta: 0.15}
      - {optimizer: sgd, eta: 0.45}
      - {optimizer: adam, eta: 0.03}
      - {optimizer: adam, eta: 0.09}
      - {optimizer: adamw, eta: 0.03}
      - {optimizer: adamw, eta: 0.09}
    sweep:
      train_size: [100, 200, 400, 800]
      gamma: [5e-5, 1e-4, 2e-4, 4e-4, 8e-4, 0.0016, 0.0032, 0.0064, 0.0128, 0.0256, 0.0512, 0.1024]

  optimiser_epochs_slower: # at a ninth of those rates
    <<: *epochs
    points:
      - {optimizer: sgd, eta: 0.017}
      - {optimizer: sgd, eta: 0.05}
      - {optimizer: adam, eta: 0.0033}
      - {optimizer: adam, eta: 0.01}
      - {optimizer: adamw, eta: 0.0033}
      - {optimizer: adamw, eta: 0.01}
    sweep:
      train_size: [100, 200, 400, 800]
      gamma: [1.25e-5, 2.5e-5, 5e-5, 1e-4, 2e-4, 4e-4, 8e-4, 0.0016, 0.0032, 0.0064, 0.0128]

  optimiser_epochs_longer: # ten times as long
    <<: *epochs
    replicas: 4
    alpha: [15000, 16000, 17000, 18000, 19000, 20000]
    points: [{optimizer: sgd, eta: 0.45}, {optimizer: adam, eta: 0.09}, {optimizer: adamw, eta: 0.09}]
    sweep:
      train_size: [100, 800]
      gamma: [4e-4, 0.0016, 0.0064, 0.0256, 0.1024]
