// A frame in which a picture is zoomed and panned by mouse, touch and keyboard. In a narrow window the page scrolls,
// so one finger and the plain wheel are left to the page.

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const ZOOM_STEP = 1.4;
const MAX_ZOOM = 40;
const PAN_PIXELS = 40; // An arrow key pans by this many screen pixels.
const WHEEL_PIXELS = [1, 33, 400]; // By the event's deltaMode: pixels, lines or pages.
const WHEEL_RATE = 0.002;
const PINCH_RATE = 0.01; // A trackpad's pinch arrives as small wheel events with Ctrl.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Stage {
  #size = { width: 1, height: 1 };
  #zoom = 1; // At 1 the whole picture fits the frame.
  #centre = [0.5, 0.5]; // This point of the picture is in the middle of the frame.
  #pointers = new Map();
  linked; // Another stage, which follows this one's zoom and pan.

  constructor(frame, layers) {
    this.frame = frame;
    this.layers = layers;
    new ResizeObserver(() => this.#place()).observe(frame);
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    frame.onkeydown = (event) => this.#key(event);
    frame.onpointerdown = (event) => {
      if (event.button) return;
      frame.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    };
    frame.onpointermove = (event) => this.#drag(event);
    frame.onpointerup = frame.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  /** The screen pixels that one pixel of the picture takes. */
  get scale() {
    return this.#zoom * this.#scaleToFit(this.#size);
  }

  get centre() {
    return this.#centre;
  }

  /** The point of the picture that a pointer event is at. */
  pointAt({ clientX, clientY }) {
    const { x, y } = this.layers.getBoundingClientRect();
    return [(clientX - x) / this.scale, (clientY - y) / this.scale];
  }

  get #pageScrolls() {
    return getComputedStyle(this.frame).touchAction !== "none";
  }

  #scaleToFit({ width, height }) {
    return Math.min(this.frame.clientWidth / width, this.frame.clientHeight / height);
  }

  show(size) {
    this.#size = size;
    this.fit();
  }

  /** Shows a box of the picture, or all of it. With a `margin` of 2, the box takes half of the frame. */
  fit({ x = 0, y = 0, width, height } = this.#size, margin = 1) {
    const zoom = this.#scaleToFit({ width, height }) / this.#scaleToFit(this.#size) / margin;
    this.#zoom = clamp(zoom || 1, 1, MAX_ZOOM); // A hidden frame has no size.
    this.#centre = [x + width / 2, y + height / 2];
    this.#apply();
  }

  /** Zooms about a point of the window, which stays in place, or else about the middle of the frame. */
  zoom(factor, about) {
    const box = this.frame.getBoundingClientRect();
    const [x, y] = about ? [about[0] - box.x - box.width / 2, about[1] - box.y - box.height / 2] : [0, 0];
    const before = this.#zoom;
    this.#zoom = clamp(before * factor, 1, MAX_ZOOM);
    const growth = this.#zoom / before - 1;
    this.#pan(-x * growth, -y * growth);
  }

  /** Pans no further than it takes to show the element. */
  reveal(element) {
    const [frame, box] = [this.frame, element].map((node) => node.getBoundingClientRect());
    this.#pan(clamp(0, frame.left - box.left, frame.right - box.right),
      clamp(0, frame.top - box.top, frame.bottom - box.bottom));
  }

  #pan(x, y) {
    this.#centre = [
      clamp(this.#centre[0] - x / this.scale, 0, this.#size.width),
      clamp(this.#centre[1] - y / this.scale, 0, this.#size.height),
    ];
    this.#apply();
  }

  #wheel(event) {
    if (this.#pageScrolls && !event.ctrlKey) return;
    event.preventDefault();
    const growth = -event.deltaY * WHEEL_PIXELS[event.deltaMode] * (event.ctrlKey ? PINCH_RATE : WHEEL_RATE);
    this.zoom(clamp(Math.exp(growth), 1 / ZOOM_STEP, ZOOM_STEP), [event.clientX, event.clientY]);
  }

  /** A listener that edits an outline takes the drag for itself by calling `preventDefault`. */
  #drag({ pointerId, pointerType, clientX, clientY, defaultPrevented }) {
    const last = this.#pointers.get(pointerId);
    if (!last) return;
    const now = [clientX, clientY];
    const other = [...this.#pointers.values()].find((point) => point !== last);
    this.#pointers.set(pointerId, now);
    if (other) {
      const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) + 1;
      this.#pan((clientX - last[0]) / 2, (clientY - last[1]) / 2);
      this.zoom(apart(now) / apart(last), [(clientX + other[0]) / 2, (clientY + other[1]) / 2]);
    } else if (!defaultPrevented && (pointerType !== "touch" || !this.#pageScrolls)) {
      this.#pan(clientX - last[0], clientY - last[1]);
    }
  }

  #key(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (key in ARROWS) this.#pan(...ARROWS[key].map((step) => -PAN_PIXELS * step));
    else if (key === "+" || key === "=") this.zoom(ZOOM_STEP);
    else if (key === "-") this.zoom(1 / ZOOM_STEP);
    else if (key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #apply() {
    this.#place();
    if (!this.linked) return;
    this.linked.#zoom = this.#zoom;
    this.linked.#centre = this.#centre;
    this.linked.#place();
  }

  #place() {
    const { scale } = this;
    Object.assign(this.layers.style, {
      width: `${this.#size.width * scale}px`,
      height: `${this.#size.height * scale}px`,
      left: `${this.frame.clientWidth / 2 - this.#centre[0] * scale}px`,
      top: `${this.frame.clientHeight / 2 - this.#centre[1] * scale}px`,
    });
  }
}

export const stage = new Stage(document.getElementById("stage"), document.getElementById("layers"));
