"""Show the graph over a live camera. Escape quits.

python examples/webcam_overlay.py [WEBCAM | VIDEO | GSTREAMER_PIPELINE]

The window needs an OpenCV with a GUI: `opencv-python` in place of the headless one, or JetPack's.
"""

import sys
from itertools import tee

import cv2

from runtime import Recognizer
from runtime.video.capture import frames

shown, recognised = tee(frames(sys.argv[1] if len(sys.argv) > 1 else 0, realtime=True))
for diagram, frame in zip(Recognizer().stream(recognised), shown):
    cv2.imshow("DrawnNet", diagram.draw(frame))
    if cv2.waitKey(1) == 27:
        break
