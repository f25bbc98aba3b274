# The network, losses and decoding of the DrawnNet paper. It needs several GPUs.
out: runs/paper
network:
  decoding: embedding
  stem: cornernet
  widths: [256, 256, 384, 384, 384, 512]
  blocks: [2, 2, 2, 2, 2, 4]
  skip_blocks: true
  stacks: 2
  batch_norm: true
  pooled_width: 128
  corner_width: 256
  scp_radius: 3  # the paper gives no value
  refiner_width: 0
sources:
  - path: $DRAWNNET_DATA/fc_a/train.json
    notation: flowchart
    hold_out: 40
    photograph: 0
    name: FC_A
    credit: Awal, Feng, Mouchère and Viard-Gaudin 2011; COCO form by Schäfer, Keuper and Stuckenschmidt 2021
    terms: CC BY-NC-SA 3.0
terms: "Non-commercial use only, with credit, and shared alike: trained on FC_A (CC BY-NC-SA 3.0)."
first_look: 512
largest_side: 512
optimizer: adam
learning_rate: 2.5e-4
steps: 35000
batch_size: 4  # on each of four GPUs
batches_per_step: 1
decay_share: 0.143  # the last 5,000 steps
final_rate: 0.06
