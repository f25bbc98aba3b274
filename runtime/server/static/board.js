// The canvas: a photo, a camera's frames or blank paper, with pen strokes on top.

const ERASER = 10;  // its radius on the screen

export class Board {
  tool = "pen";  // or "eraser", or "select" to drag a box
  strokes = [];
  selection = null;
  #background = null;
  #history = [];
  #camera = null;

  constructor(canvas, onChange) {
    this.canvas = canvas;
    this.onChange = onChange;
    let pointer = null, before, path;
    canvas.onpointerdown = event => {
      if (pointer !== null || this.#camera || event.button) return;
      canvas.setPointerCapture(pointer = event.pointerId);
      [before, path] = [this.strokes, []];
      if (this.tool === "pen") this.strokes = [...before, path];
      canvas.onpointermove(event);
    };
    canvas.onpointermove = event => {
      if (event.pointerId !== pointer) return;
      const moves = event.getCoalescedEvents?.() ?? [];
      path.push(...(moves.length ? moves : [event]).map(move => this.#point(move)));
      if (this.tool === "eraser") this.#erase(path.slice(-moves.length - 2));
      if (this.tool === "select") this.#select(path[0], path.at(-1));
      this.#paint();
    };
    canvas.onpointerup = canvas.onpointercancel = event => {
      if (event.pointerId !== pointer) return;
      pointer = null;
      if (this.strokes.length !== before.length) this.#history.push(before);
      onChange();
    };
    this.show(null);
  }

  get filming() {
    return this.#camera !== null;
  }

  show(picture, width = picture?.width ?? 1200, height = picture?.height ?? 850) {
    this.#background = picture;
    [this.strokes, this.#history, this.selection] = [[], [], null];
    Object.assign(this.canvas, { width, height });
    this.#paint();
  }

  undo() {
    if (!this.#history.length) return;
    this.strokes = this.#history.pop();
    this.#paint();
    this.onChange();
  }

  snapshot() {
    return new Promise(resolve => this.canvas.toBlob(resolve, this.#background ? "image/jpeg" : "image/png", 0.92));
  }

  async startCamera() {
    if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
    const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: 1280 } });
    const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true, playsInline: true });
    await video.play();
    this.#camera = stream;
    this.show(video, video.videoWidth, video.videoHeight);
    const film = () => this.#camera === stream && (this.#paint(), requestAnimationFrame(film));
    film();
  }

  stopCamera() {
    if (!this.#camera) return;
    const still = new OffscreenCanvas(this.canvas.width, this.canvas.height);
    still.getContext("2d").drawImage(this.canvas, 0, 0);
    this.#camera.getTracks().forEach(track => track.stop());
    this.#camera = null;
    this.show(still);
  }

  #point({ clientX, clientY }) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top].map(offset => offset * this.canvas.width / width);
  }

  // Whole strokes go, where the eraser's path meets them.
  #erase(path) {
    const pen = this.canvas.getContext("2d");
    pen.lineWidth = 2 * ERASER * this.canvas.width / this.canvas.clientWidth;
    const meets = (line, points) => (trace(pen, line), points.some(point => pen.isPointInStroke(...point)));
    this.strokes = this.strokes.filter(stroke => !meets(stroke, path) && !meets(path, stroke));
  }

  #select([x0, y0], [x1, y1]) {
    const isClick = Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) < 4;
    this.selection = isClick ? null : [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  #paint() {
    const { width, height } = this.canvas;
    const pen = this.canvas.getContext("2d");
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#111", lineCap: "round", lineJoin: "round" });
    pen.lineWidth = Math.max(width, height) / 400;
    pen.fillRect(0, 0, width, height);
    if (this.#background) pen.drawImage(this.#background, 0, 0, width, height);
    for (const stroke of this.strokes) {
      trace(pen, stroke);
      pen.stroke();
    }
    if (!this.selection) return;
    const [x0, y0, x1, y1] = this.selection;
    pen.strokeStyle = "#0b63c5";
    pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
  }
}

function trace(pen, stroke) {
  pen.beginPath();
  pen.moveTo(stroke[0][0] - 0.01, stroke[0][1]);
  stroke.forEach(point => pen.lineTo(...point));
}
