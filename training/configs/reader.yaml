# The shipped label reader. docs/reading.md says where its data and fonts come from.
task: text
out: runs/reader
terms: >-
  Research use only: trained on CROHME (research only), FC_A (CC BY-NC-SA 3.0) and ImadocSen-OnDB (no terms stated),
  starting from PP-OCRv6 (Apache-2.0).
alphabet: " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_abcdefghijklmnopqrstuvwxyz{|}\
  áàâäãåéèêëíìîïóòôöõøúùûüñçßÁÀÂÄÃÅÉÈÊËÍÌÎÏÓÒÔÖÕØÚÙÛÜÑÇ¿ελπΔ≤≥≠←×÷"
pretrained:
  path: $DRAWNNET_DATA/PP-OCRv6_rec_small.onnx
  name: PP-OCRv6 small recogniser (starting weights)
  credit: PaddlePaddle, in the ONNX form that RapidOCR distributes
  terms: Apache-2.0
sources:
  - format: hdbpmn
    path: $DRAWNNET_DATA/hdbpmn
    weight: 50
    name: hdBPMN
    credit: Schäfer, van der Aa, Leopold and Stuckenschmidt
    terms: CC BY 4.0
  - {format: imadoc, path: $DRAWNNET_DATA/imadoc, weight: 4, name: ImadocSen-OnDB, credit: IRISA, terms: none stated}
  - format: symbols
    path: $DRAWNNET_DATA/crohme/train
    weight: 26
    name: CROHME
    credit: The CROHME organisers and contributing labs
    terms: research only
  - format: fc_a
    path: $DRAWNNET_DATA/fc_a/train.json
    hold_out: 40
    weight: 9
    name: FC_A
    credit: Awal, Feng, Mouchère and Viard-Gaudin 2011; COCO form by Schäfer, Keuper and Stuckenschmidt 2021
    terms: CC BY-NC-SA 3.0
  - {format: fonts, path: $DRAWNNET_DATA/fonts, weight: 11, name: Fonts, credit: Debian's font packages, terms: free font licences}
steps: 1000000
minutes: 90
batch_size: 32
batches_per_step: 1
optimizer: relative_adam
learning_rate: 0.003
decay_share: 0.85
