# A short run for comparing parts of the detector: add network.cicp=false or network.scp=false.
out: runs/ablation
sources:
  - {path: $DRAWNNET_DATA/fc_b/train.json, notation: flowchart, photograph: 0, flip: [0, 0]}
network: {refiner_width: 0}
parts: [detector]
first_look: 400
steps: 1100
batches_per_step: 2
warmup_steps: 50
learning_rate: 0.002
average: 0.98
