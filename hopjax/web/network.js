// An interpreter of a network's layers. Arrays are flat, with the last axis changing fastest.

const CLOSE = 1e-4;

export class Network {
  constructor({ layers, convolutions = [], grid, tuples, tables, playable, ...more }) {
    Object.assign(this, { grid, tuples, playable, tables: tables && decode(tables) });
    [this.kinds, this.kindPlanes] = [more.kinds, more.kind_planes];
    this.linear = more.linear && decode(more.linear);
    [this.layers, this.convolutions] = [layers, convolutions].map((list) =>
      list.map(({ kernel, bias }) => ({ kernel: decode(kernel), bias: decode(bias) })),
    );
  }

  /** The last layer's outputs. A value network also takes the player to move. */
  run(observation, player) {
    let x = observation;
    if (this.tables) x = relu(this.sumTuples(observation, player));
    else if (player !== undefined) x = Float32Array.of(...observation, player);
    else if (this.convolutions.length) x = this.convolve(observation);
    return this.layers.reduce((x, layer, i) => dense(i ? relu(x) : x, layer), x);
  }

  convolve(observation) {
    const [rows, columns, planes] = this.grid;
    const cells = rows * columns;
    const byPlanes = observation.map(
      (_, i) => observation[(i % cells) * planes + ((i / cells) | 0)],
    );
    return this.convolutions.reduce((x, layer) => relu(conv3x3(x, layer, rows, columns)), byPlanes);
  }

  cellKinds(observation) {
    const [rows, columns, planes] = this.grid;
    const held = (cell) => observation[cell * planes] + 2 * observation[cell * planes + 1];
    const holds = (cell) => (kind) =>
      this.kindPlanes.every((x, i) => Math.abs(observation[cell * planes + x] - kind[i]) < CLOSE);
    return new Uint8Array(rows * columns).map((_, cell) => {
      if (this.kinds) return 1 + this.kinds.findIndex(holds(cell));
      const isSupported = cell + columns >= rows * columns || held(cell + columns);
      return held(cell) || (this.playable === "drop" && isSupported ? 3 : 0);
    });
  }

  /** Each tuple of cells picks a vector from its table by what the cells hold. */
  sumTuples(observation, player) {
    const [kinds, base] = [this.cellKinds(observation), this.kinds ? this.kinds.length + 1 : 4];
    const entries = base ** this.tuples[0][0].length;
    const channels = this.tables.length / (this.tuples.length * 2 * entries);
    let sums = new Float32Array(channels);
    if (this.linear) sums = dense([...observation, player], { kernel: this.linear, bias: sums });
    this.tuples.forEach((images, table) => {
      for (const cells of images) {
        const entry = cells.reduceRight((entry, cell) => base * entry + kinds[cell], 0);
        const first = ((2 * table + player) * entries + entry) * channels;
        for (let i = 0; i < channels; i++) sums[i] += this.tables[first + i];
      }
    });
    return sums;
  }
}

export function fromBase64(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

function decode({ float32 }) {
  return new Float32Array(fromBase64(float32).buffer);
}

function relu(x) {
  for (let i = 0; i < x.length; i++) if (x[i] < 0) x[i] = 0;
  return x;
}

/** The kernel is [inputs, outputs]. Most inputs are 0, and cost nothing. */
function dense(x, { kernel, bias }) {
  const outputs = bias.slice();
  const width = outputs.length;
  for (let i = 0; i < x.length; i++) {
    const input = x[i];
    if (input) for (let j = 0; j < width; j++) outputs[j] += input * kernel[i * width + j];
  }
  return outputs;
}

/** From [inputs, rows, columns] to [outputs, rows, columns]. The kernel is [outputs, inputs, 3, 3]. */
function conv3x3(x, { kernel, bias }, rows, columns) {
  const cells = rows * columns;
  const planes = x.length / cells;
  return new Float32Array(bias.length * cells).map((_, index) => {
    const output = (index / cells) | 0;
    let sum = bias[output];
    for (let tap = 0; tap < 9; tap++) {
      const row = (((index % cells) / columns) | 0) + ((tap / 3) | 0) - 1;
      const column = (index % columns) + (tap % 3) - 1;
      if (row < 0 || row >= rows || column < 0 || column >= columns) continue;
      for (let plane = 0; plane < planes; plane++) {
        sum +=
          x[plane * cells + row * columns + column] * kernel[(output * planes + plane) * 9 + tap];
      }
    }
    return sum;
  });
}
