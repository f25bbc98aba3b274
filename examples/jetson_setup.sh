#!/usr/bin/env bash
# Installs DrawnNet on a Jetson with JetPack 6.1 or later. Run it from the checkout.
set -euo pipefail

sudo apt-get install -y python3-venv python3-opencv python3-libnvinfer
# The environment sees JetPack's TensorRT, OpenCV and numpy, and does not replace them.
python3 -m venv --system-site-packages .venv
.venv/bin/pip install --upgrade pip
.venv/bin/pip install ".[jetson]"
.venv/bin/drawnnet doctor  # builds the engines, once

echo 'For a CSI camera:'
echo '.venv/bin/drawnnet live "nvarguscamerasrc ! nvvidconv ! video/x-raw,format=BGRx ! videoconvert ! video/x-raw,format=BGR ! appsink"'
