// The canvas: a photo, a camera's frames or blank paper, with pen strokes on top.

export class Board {
  #background = null;
  #strokes = [];
  #camera = null;

  constructor(canvas, onStroke) {
    this.canvas = canvas;
    this.onStroke = onStroke;
    let pointer = null;
    canvas.onpointerdown = event => {
      if (pointer !== null || this.#camera || event.button) return;
      canvas.setPointerCapture(pointer = event.pointerId);
      this.#strokes.push([this.#point(event)]);
    };
    canvas.onpointermove = event => {
      if (event.pointerId !== pointer) return;
      this.#strokes.at(-1).push(this.#point(event));
      this.#paint();
    };
    canvas.onpointerup = canvas.onpointercancel = event => {
      if (event.pointerId !== pointer) return;
      pointer = null;
      this.#paint();
      onStroke();
    };
    this.show(null);
  }

  get filming() {
    return this.#camera !== null;
  }

  show(picture, width = picture?.width ?? 1200, height = picture?.height ?? 850) {
    this.#background = picture;
    this.#strokes = [];
    Object.assign(this.canvas, { width, height });
    this.#paint();
  }

  undo() {
    if (!this.#strokes.pop()) return;
    this.#paint();
    this.onStroke();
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

  #point(event) {
    const scale = this.canvas.width / this.canvas.clientWidth;
    return [event.offsetX * scale, event.offsetY * scale];
  }

  #paint() {
    const { width, height } = this.canvas;
    const pen = this.canvas.getContext("2d");
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#111", lineCap: "round", lineJoin: "round" });
    pen.lineWidth = Math.max(width, height) / 400;
    pen.fillRect(0, 0, width, height);
    if (this.#background) pen.drawImage(this.#background, 0, 0, width, height);
    for (const stroke of this.#strokes) {
      pen.beginPath();
      pen.moveTo(stroke[0][0] - 0.01, stroke[0][1]);
      stroke.forEach(point => pen.lineTo(...point));
      pen.stroke();
    }
  }
}
