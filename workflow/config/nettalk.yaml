# The runs of `snakemake nettalk`, for Krogh and Hertz's Fig. 2. The config.yaml at the top includes this file.

experiments:
  nettalk_sizes: &nettalk
    kind: nettalk
    target: nettalk
    rate: 0.002
    decay_per: letter
    momentum: 0.8
    epochs: 300
    hidden: 40
    sweep:
      words: [400, 700, 1000, 2000, 3000, 4000, 5000]
      decay: [0, 8e-5]
      seed: [0, 1, 2, 3, 4]

  nettalk_decays:
    <<: *nettalk
    sweep:
      words: [400, 1000, 3000]
      decay: [5e-5, 1e-4]
      seed: [0, 1, 2, 3, 4]

  nettalk_longer: # ten times as long
    <<: *nettalk
    target: none
    epochs: 3000
    keep: [squared_error, error_rate]
    sweep:
      words: [400, 5000]
      decay: [0, 8e-5]
      seed: [0, 1]

  nettalk_tuning: # how the rate and the scaling above were chosen
    <<: *nettalk
    target: none
    pool: tuning
    keep: [final_squared_error, lowest_squared_error]
    points:
      - {decay: 0, decay_per: word}
      - {decay: 8e-5, decay_per: word}
      - {decay: 8e-5, decay_per: letter}
      - {decay: 8e-5, decay_per: update}
    sweep:
      rate: [0.0005, 0.001, 0.002, 0.005, 0.02, 0.1]
      words: [400, 2000, 5000]
