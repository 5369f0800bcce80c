// The board on screen: a picture, and over it a button for each cell. It knows no rules but names.

const CELL = 40;
const SVG = "http://www.w3.org/2000/svg";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Board {
  /**
   * It calls `onPick(cell)` for a click, a tap or a key. Where `canDrag(cell)` gives a piece's first
   * cell, a drag calls `onLift(cell)`, and then `onDrop(cell, right, down)`, in cells.
   */
  constructor(element, rules, page) {
    Object.assign(this, { element, rules, page, pieces: new Map() });
    element.innerHTML = page.board;
    this.svg = element.firstElementChild;
    const { width, height } = this.svg.viewBox.baseVal;
    const margin = this.svg.querySelector("text") ? 10 : 34;
    const view = { x: margin, y: margin, width: width - margin - 34, height: height - margin - 34 };
    this.svg.setAttribute("viewBox", Object.values(view).join(" "));
    this.svg.setAttribute("aria-hidden", true);
    for (const name of ["width", "height"]) this.svg.removeAttribute(name);
    this.svg.querySelector("title").remove();
    element.style.setProperty("--shape", view.width / view.height);
    [this.pieceLayer, this.noteLayer] = [draw(this.svg, "g"), draw(this.svg, "g")];

    this.buttons = rules.cells.map((_, cell) => {
      const button = element.appendChild(document.createElement("button"));
      const [x, y] = this.centre(cell);
      Object.assign(button.style, {
        left: `${(100 * (x - CELL / 2 - view.x)) / view.width}%`,
        top: `${(100 * (y - CELL / 2 - view.y)) / view.height}%`,
        width: `${(100 * CELL) / view.width}%`,
        height: `${(100 * CELL) / view.height}%`,
      });
      button.dataset.cell = cell;
      button.tabIndex = cell ? -1 : 0;
      button.onfocus = () =>
        this.buttons.forEach((each) => (each.tabIndex = each === button ? 0 : -1));
      button.onclick = () => this.wasDragged || this.onPick(cell);
      button.onkeydown = (event) => this.steer(event, cell);
      button.onpointerdown = (event) => this.drag(event, cell);
      return button;
    });
    this.svg.onclick = (event) => this.wasDragged || this.pickNearest(event);
  }

  /** For a click between the cells, or on a column's number. */
  pickNearest({ clientX, clientY }) {
    const gaps = this.buttons.map((button) => {
      const { x, y, width } = button.getBoundingClientRect();
      const down = this.page.columns ? 0 : clientY - y - width / 2;
      return Math.hypot(clientX - x - width / 2, down) / width;
    });
    if (Math.min(...gaps) < 0.75) this.onPick(gaps.indexOf(Math.min(...gaps)));
  }

  /** The arrow keys and swipes then stand for moves, and the cells for nothing. */
  listenForDirections(onWay) {
    this.element.classList.add("swiped");
    this.element.ariaLabel = "The board. The arrow keys slide the tiles.";
    this.onPick = this.steer = () => {};
    addEventListener("keydown", (event) => {
      if (!ARROWS[event.key] || event.altKey || event.target.matches("select")) return;
      event.preventDefault();
      onWay(event.key.slice("Arrow".length).toLowerCase());
    });
    this.element.onpointerdown = (start) => {
      const end = ({ clientX, clientY }) => {
        const [right, down] = [clientX - start.clientX, clientY - start.clientY];
        if (Math.hypot(right, down) < CELL / 2) return;
        if (Math.abs(right) > Math.abs(down)) onWay(right > 0 ? "right" : "left");
        else onWay(down > 0 ? "down" : "up");
      };
      addEventListener("pointerup", end, { once: true });
    };
  }

  centre(cell) {
    const { x, y } = this.rules.cells[cell];
    return [(x + 1.5) * CELL, (y + 1.5) * CELL];
  }

  /** Shows a position. If a `move` led to it, that piece slides or drops into place. */
  show(position, move) {
    const symbols = this.rules.symbols(position);
    if (move?.from.length) {
      const piece = this.pieces.get(move.from[0]);
      this.pieces.get(move.to[0])?.remove();
      this.pieces.delete(move.from[0]);
      this.pieces.set(move.to[0], this.pieceLayer.appendChild(piece));
      piece.getBoundingClientRect(); // so that the slide starts from where it is
    }
    this.rules.cells.forEach((_, cell) => {
      const symbol = symbols[cell];
      let piece = this.pieces.get(cell);
      if (piece && piece.dataset.symbol !== symbol) {
        const old = piece;
        old.classList.add("gone");
        setTimeout(() => old.remove(), 400);
        this.pieces.delete(cell);
        piece = undefined;
      }
      const paint = this.rules.paint(symbol);
      if (!piece && paint) {
        this.pieces.set(
          cell,
          (piece = draw(this.pieceLayer, "g", { class: "piece", "data-symbol": symbol })),
        );
        paint(piece);
        if (move && this.page.columns) {
          place(piece, this.centre(cell)[0], CELL / 2);
          piece.getBoundingClientRect();
        }
      }
      if (piece) place(piece, ...this.centre(cell));
    });
  }

  /** `marks` has lists of cells, such as `movable` and `target`. Each becomes a class and words. */
  mark(position, marks) {
    const words = {
      movable: "can move",
      tapped: "can move",
      chosen: "chosen",
      target: "move here",
      free: "move here",
      winning: "in the winning line",
      last: "last move",
    };
    this.buttons.forEach((button, cell) => {
      const names = Object.keys(marks).filter((name) => marks[name].includes(cell));
      const held = this.rules.pieceAt(position, cell)?.name ?? "empty";
      const special = this.page.marked?.cells.includes(cell) ? [this.page.marked.name] : [];
      button.className = names.join(" ");
      button.setAttribute(
        "aria-label",
        [this.rules.cells[cell].name, ...special, held, ...names.map((name) => words[name])].join(
          ", ",
        ),
      );
    });
  }

  /** Draws moves, each {move, kind, badge}: an arrow, or where nothing moves, a badge. */
  annotate(notes) {
    this.noteLayer.replaceChildren();
    for (const { move, kind, badge } of notes.filter(({ move }) => move.to.length)) {
      const note = draw(this.noteLayer, "g", { class: `note ${kind}` });
      const [x, y] = this.centre(targetOf(move));
      if (!move.from.length) {
        if (kind === "hint") draw(note, "circle", { cx: x, cy: y, r: 17 });
        if (!badge) continue;
        draw(note, "rect", { x: x - 14, y: y - 7, width: 28, height: 14, rx: 7 });
        draw(note, "text", { x, y: y + 3 }).textContent = badge;
        continue;
      }
      const [fromX, fromY] = this.centre(endsOf(move)[0]);
      const end = Math.hypot(x - fromX, y - fromY) - 6;
      const angle = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
      const shape = `M12 -2H${end - 10}v-5l10 7l-10 7v-5H12z`;
      draw(note, "path", {
        d: shape,
        transform: `translate(${fromX} ${fromY}) rotate(${angle})`,
      });
    }
  }

  /** An arrow key goes to the nearest cell on that side, in the same line if there is one. */
  steer(event, cell) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [[right, down], here] = [ARROWS[event.key], this.rules.cells[cell]];
    const costs = this.rules.cells.map(({ x, y }) => {
      const along = (x - here.x) * right + (y - here.y) * down;
      return along > 0
        ? along + 3 * Math.abs((x - here.x) * down + (y - here.y) * right)
        : Infinity;
    });
    if (Math.min(...costs) < Infinity) this.buttons[costs.indexOf(Math.min(...costs))].focus();
  }

  drag(start, cell) {
    const first = this.canDrag(cell);
    const piece = this.pieces.get(first);
    this.wasDragged = false;
    if (!piece || start.button || !start.isPrimary) return;
    const scale = CELL / start.target.getBoundingClientRect().width;
    const [x, y] = this.centre(first);
    const listening = new AbortController();
    const follow = ({ clientX, clientY }) => {
      const [right, down] = [(clientX - start.clientX) * scale, (clientY - start.clientY) * scale];
      if (this.pieces.get(first) !== piece) return; // the agent has moved it meanwhile
      if (!this.wasDragged && Math.hypot(right, down) < CELL / 4) return;
      if (!this.wasDragged) this.onLift(cell);
      this.wasDragged = true;
      piece.classList.add("held");
      place(piece, x + right, y + down);
    };
    const drop = ({ type, clientX, clientY }) => {
      listening.abort();
      piece.classList.remove("held");
      if (this.pieces.get(first) === piece) place(piece, x, y);
      const moved = [clientX - start.clientX, clientY - start.clientY].map(
        (x) => (x * scale) / CELL,
      );
      if (this.wasDragged && type === "pointerup") this.onDrop(cell, ...moved);
      setTimeout(() => (this.wasDragged = false));
    };
    for (const [type, listener] of [
      ["pointermove", follow],
      ["pointerup", drop],
      ["pointercancel", drop],
    ]) {
      addEventListener(type, listener, { signal: listening.signal });
    }
  }
}

/** The two cells to click for a move: for a long piece, where its leading end starts and stops. */
export function endsOf({ from, to }) {
  return to[0] < from[0] ? [from[0], to[0]] : [from.at(-1), to.at(-1)];
}

export function targetOf(move) {
  return endsOf(move)[1];
}

export function draw(parent, tag, attributes = {}) {
  const element = parent.appendChild(document.createElementNS(SVG, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function place(piece, x, y) {
  piece.style.transform = `translate(${x}px, ${y}px)`;
}
