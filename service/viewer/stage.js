// Zoom and pan, by mouse, touch and keyboard.

const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Stage {
  #size = { width: 1, height: 1 };
  #zoom = 1; // 1 fits the whole picture
  #centre = [0.5, 0.5]; // the picture's pixel in the middle of the frame
  #pointers = new Map();

  constructor(frame, layers) {
    this.frame = frame;
    this.layers = layers;
    new ResizeObserver(() => this.#apply()).observe(frame);
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, [event.clientX, event.clientY]);
    }, { passive: false });
    frame.onkeydown = (event) => this.#key(event);
    frame.onpointerdown = (event) => {
      frame.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    };
    frame.onpointermove = (event) => this.#drag(event);
    frame.onpointerup = frame.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  get #scale() {
    const { clientWidth, clientHeight } = this.frame;
    return this.#zoom * Math.min(clientWidth / this.#size.width, clientHeight / this.#size.height);
  }

  show(canvases, size = this.#size) {
    this.#size = size;
    this.layers.replaceChildren(...canvases);
    this.fit();
  }

  fit({ x = 0, y = 0, width, height } = this.#size, margin = 1) {
    this.#zoom = Math.min(this.#size.width / width, this.#size.height / height) / margin;
    this.#centre = [x + width / 2, y + height / 2];
    this.#apply();
  }

  /** About a point of the window, which stays in place; else about the middle. */
  zoom(factor, about) {
    const box = this.frame.getBoundingClientRect();
    const [x, y] = about ? [about[0] - box.x - box.width / 2, about[1] - box.y - box.height / 2] : [0, 0];
    const before = this.#zoom;
    this.#zoom = clamp(before * factor, 1, 40);
    const growth = this.#zoom / before - 1;
    this.#pan(-x * growth, -y * growth);
  }

  #pan(x, y) {
    this.#centre = [
      clamp(this.#centre[0] - x / this.#scale, 0, this.#size.width),
      clamp(this.#centre[1] - y / this.#scale, 0, this.#size.height),
    ];
    this.#apply();
  }

  #drag({ pointerId, clientX, clientY }) {
    const last = this.#pointers.get(pointerId);
    if (!last) return;
    const now = [clientX, clientY];
    const other = [...this.#pointers.values()].find((point) => point !== last);
    const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) + 1;
    this.#pointers.set(pointerId, now);
    if (other) this.zoom(apart(now) / apart(last), other);
    else this.#pan(clientX - last[0], clientY - last[1]);
  }

  #key(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in PAN_KEYS) this.#pan(...PAN_KEYS[key].map((step) => 40 * step));
    else if (key === "+" || key === "=") this.zoom(1.4);
    else if (key === "-") this.zoom(1 / 1.4);
    else if (key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #apply() {
    const scale = this.#scale;
    Object.assign(this.layers.style, {
      width: `${this.#size.width * scale}px`,
      height: `${this.#size.height * scale}px`,
      left: `${this.frame.clientWidth / 2 - this.#centre[0] * scale}px`,
      top: `${this.frame.clientHeight / 2 - this.#centre[1] * scale}px`,
    });
  }
}
