# The shipped math model. DRAWNNET_DATA is the folder that holds the data sets: see docs/training.md.
task: math
out: runs/math
terms: "Research use only: trained on CROHME (research only)."
sources:
  - path: $DRAWNNET_DATA/crohme/train
    name: CROHME
    credit: The CROHME organisers and contributing labs
    terms: research only
steps: 1000000
minutes: 60
batch_size: 32
batches_per_step: 1
learning_rate: 0.003
weight_decay: 0.08
decay_share: 0.75
average: 0.997
