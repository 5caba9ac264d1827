# The runs behind the papers' figures and claims, which bare `snakemake` makes. Add your own under `experiments`,
# or put them in a file of their own and pass --configfile. docs/settings.md describes each key.

include:
  - workflow/config/nettalk.yaml # snakemake nettalk
  - workflow/config/studies.yaml # snakemake studies

shared:
  # The paper gives no starts. These have a small asymmetry, and so a long plateau.
  fig1: &fig1
    K: 3
    M: 3
    eta: 0.2
    Q0: [[0.1, 0, 0], [0, 0.25, 0], [0, 0, 0.4]]
    R0: [[9e-4, 2e-4, 4e-4], [1e-4, 7e-4, 3e-4], [5e-4, 2e-4, 8e-4]]
  fig4a: &fig4a {<<: *fig1, sigma2: 0.1}
  fig4b: &fig4b {K: 5, M: 3, eta: 0.2}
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
  # ---- Saad and Rattray: Figs. 1 to 6 ----

  fig1_ode:
    kind: ode
    <<: *fig1
    alpha: {stop: 5000, num: 1001}
    sweep:
      gamma: [0.005, 0.007]

  fig2_formulas:
    kind: small_eta
    sweep:
      K: [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 25, 30, 40, 50, 70, 100, 1000]

  fig2_slopes: # near γ = 0, with an η so small that η² plays no part
    kind: fixed_point
    eta: 1e-12
    keep: [escape_rate, eps_g, R_own, Q_own, Q_other]
    sweep:
      K: [2, 3, 5, 10, 20, 50, 100, 1000]
      gamma: [1e-19, 2e-19]
      phase: [symmetric, specialized]

  fig2_critical:
    kind: critical_decay
    eta: 1e-12
    sweep:
      K: [2, 3, 5, 10, 20, 50, 100, 1000]

  fig3_formulas:
    kind: small_eta
    K: 3
    eta: 0.2
    sweep:
      gamma: [0, 1e-5, 0.005]

  fig3_ode:
    kind: ode
    <<: *fig1
    alpha: [300, 30000]
    sweep:
      gamma: [0, 1e-5, 0.0005, 0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007, 0.009]

  fig3_monte_carlo:
    kind: monte_carlo
    K: 3
    eta: 0.2
    start: near_teacher
    N: 300
    replicas: 16
    alpha: [1500]
    sweep:
      gamma: [0.00025, 0.00075, 0.0015, 0.0025, 0.0035, 0.0045]

  fig4_ode:
    kind: ode
    alpha: {stop: 3500, num: 351}
    keep: [eps_g, escape_alpha]
    points: [*fig4a, *fig4b]
    sweep:
      gamma: [0, 0.001, 0.002, 0.003]

  fig5_control: {kind: optimize, <<: *fig5_window, controls: [gamma]}
  fig6_eta: {kind: optimize, <<: *fig6_window, controls: [eta]}
  fig6_control: {kind: optimize, <<: *fig6_window, controls: [gamma], eta: {from: fig6_eta}}

  # ---- Simulations against the theory, from an asymmetry well above the 1/√N of their fluctuations ----

  asymmetric_ode:
    kind: ode
    keep: [eps_g]
    points: &asymmetric
      - <<: *fig1
        gamma: 0.005
        R0: &asymmetric_R0 [[0.18, 0.04, 0.08], [0.02, 0.14, 0.06], [0.1, 0.04, 0.16]]
        alpha: {stop: 1200, num: 241}
      - {<<: *fig4a, gamma: 0.002, R0: *asymmetric_R0, alpha: {stop: 600, num: 241}}
      - <<: *fig4b
        gamma: 0.002
        R0: [[0.25, 0, 0.05], [0, 0.25, 0.05], [0.05, 0, 0.25], [0.05, 0.05, 0], [0, 0.05, 0.05]]
        alpha: {stop: 600, num: 241}
      - {<<: *fig5, gamma: {from: fig5_control}, R0: [[0.18, 0.04], [0.02, 0.14], [0.1, 0.04]], alpha: {stop: 600, num: 241}}
      - <<: *fig6
        eta: {from: fig6_eta}
        gamma: {from: fig6_control}
        R0: [[0.18, 0.04], [0.02, 0.14]]
        alpha: {stop: 300, num: 241}

  asymmetric_monte_carlo: {kind: monte_carlo, points: *asymmetric, N: 4000, replicas: 16, keep: [eps_g_mean, eps_g_sem]}

  # ---- Saad and Rattray: statements that have no figure ----

  fixed_points:
    kind: fixed_point
    K: 3
    eta: 0.2
    sweep:
      phase: [symmetric, specialized]
      sigma2: [0, 0.1]
      gamma: [0, 0.003, 0.005, 0.007, 0.009]

  trapping_decay: {kind: critical_decay, K: 3, eta: 0.2}

  trapping_monte_carlo:
    kind: monte_carlo
    <<: *fig1
    N: 300
    replicas: 8
    alpha: [10000]
    sweep:
      gamma: [0.007, 0.009]

  fixed_decay:
    kind: ode
    keep: [eps_g]
    points:
      - {K: 3, M: 3, sigma2: 0, alpha: [30000]}
      - {K: 5, M: 3, sigma2: 0, alpha: [30000]}
      - {K: 3, M: 3, sigma2: 0.1, alpha: [300000]}
      - {K: 3, M: 2, sigma2: 0.1, alpha: [300000]}
    sweep:
      eta: [0.05, 0.2, 0.5, 0.7]
      gamma: [0, 1e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01]

  fixed_decay_starts:
    kind: ode
    K: 3
    alpha: [8000]
    keep: [escape_alpha]
    points:
      - {eta: 0.2, M: 3, sigma2: 0}
      - {eta: 0.2, M: 3, sigma2: 0.1}
      - {eta: 0.2, M: 2, sigma2: 0.1}
      - {eta: 0.2, M: 2, sigma2: 1}
      - {eta: 0.7, M: 3, sigma2: 0}
      - {eta: 0.7, M: 3, sigma2: 0.1}
      - {eta: 0.7, M: 2, sigma2: 0.1}
    sweep:
      gamma: [0, 3e-4, 0.003, 0.01]
      start_seed: {stop: 7, num: 8}

  small_rate_control: # realizable, over-realizable, noisy
    kind: optimize
    search: local
    eta: 0.2
    start_scale: 1e-6
    points:
      - {K: 2, M: 2, sigma2: 0, alpha_end: 1600}
      - {K: 3, M: 2, sigma2: 0, alpha_end: 2100}
      - {K: 2, M: 2, sigma2: 0.01, alpha_end: 1600}

  optimal_rates: # over-realizable, realizable, noisy and over-realizable, noisy for a long time
    kind: optimize
    search: local # a wide search ends within 2% of this, here and in the next
    controls: [eta]
    points:
      - *fig5_window
      - {<<: *fig6_window, sigma2: 0}
      - {<<: *fig5_window, sigma2: 0.01}
      - {<<: *fig6_window, alpha_end: 1500, intervals: 60}

  optimal_rates_control: # the same four, with the best γ(α) on top of that η(α)
    kind: optimize
    search: local
    controls: [gamma]
    points:
      - {<<: *fig5_window, eta: {from: optimal_rates, at: {point: 0}}}
      - {<<: *fig6_window, sigma2: 0, eta: {from: optimal_rates, at: {point: 1}}}
      - {<<: *fig5_window, sigma2: 0.01, eta: {from: optimal_rates, at: {point: 2}}}
      - {<<: *fig6_window, alpha_end: 1500, intervals: 60, eta: {from: optimal_rates, at: {point: 3}}}

  late_control: # from a student that has already specialized
    kind: optimize
    M: 2
    eta: 0.7
    start: near_teacher
    start_scale: 0.3
    alpha_end: 100
    intervals: 10
    bounds: {gamma: [0, 0.1]}
    sweep:
      K: [2, 3]
      sigma2: [0, 0.01]

  recycled_check:
    kind: monte_carlo
    K: 2
    eta: 0.5
    sigma2: 0.1
    method: weights
    N: 100
    train_size: 400
    replicas: 8
    alpha: [2000]
    sweep:
      gamma: [0, 0.0125]

  # ---- Krogh and Hertz ----

  perceptron_theory:
    kind: perceptron
    alpha: {stop: 2, num: 401}
    points: &three_curves [{decay: 0.2, sigma2: 0.2}, {decay: 0, sigma2: 0.2}, {decay: 0, sigma2: 0}]

  perceptron_monte_carlo:
    kind: perceptron_monte_carlo
    alpha: [0.1, 0.3, 0.5, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.7, 1.9]
    N: 100
    replicas: 64
    keep: [F_mean, F_sem]
    points: *three_curves

  perceptron_decays:
    kind: perceptron
    alpha: [0.5, 1, 2]
    decay: &decays {stop: 1, num: 101}
    sigma2: 0.2
    sweep:
      u2: [0.5, 1, 2]

  perceptron_correlated:
    kind: perceptron_monte_carlo
    alpha: [0.5, 1, 2]
    decay: *decays
    sigma2: 0.2
    input_correlation: 0.8
    N: 50
    replicas: 400
    keep: [F_mean]

  perceptron_valley: # from random weights, with too few examples and no noise
    kind: perceptron_monte_carlo
    alpha: 0.5
    w2: 1
    decay: [0, 1e-6]
    time: [5e5, 1e6, 1e8]
    N: 100
    replicas: 64

  nonlinear_rank:
    kind: nonlinear
    K: 2
    N: 10
    start: random
    decay: [0, 1e-4]
    replicas: 16
    sweep:
      p: [2, 5, 10, 15, 18, 20, 22, 25, 30, 40, 60]

  nonlinear_decay:
    kind: nonlinear
    N: 10
    p: 100
    relative_decay: true
    decay: [0, 0.25, 0.5, 1, 1.5, 2.5]
    replicas: 400
    keep: [F]
    sweep:
      K: [1, 2]
      sigma2: [1e-5, 1e-3, 0.03]
