// One tiled picture in a viewer. A new one takes the old one's place only once it has loaded.

/** `revision` may give a tile, by its box in the picture, a number that changes when it does. */
export function tiles(result, layer, revision) {
  const maxLevel = result.levels - 1;
  return {
    width: result.width,
    height: result.height,
    tileSize: result.tile,
    tileOverlap: result.overlap,
    minLevel: 0,
    maxLevel,
    getTileUrl(level, column, row) {
      const address = `results/${result.name}/tiles/${layer}/${level}/${column}/${row}?${result.look.name}`;
      if (!revision) return address;
      const scale = 2 ** (maxLevel - level);
      const side = (result.tile + 2 * result.overlap) * scale;
      const [top, left] = [row, column].map((n) => (n * result.tile - result.overlap) * scale);
      return `${address}-${revision([top, left, side, side])}`;
    },
  };
}

/** Each level of a frame is decoded by itself, and those that no one would see only cost time. */
function holdCoarseLevels(viewer, image) {
  const held = new Set();
  let finest = 0;
  const hold = ({ tiledImage, tile }) => {
    if (tiledImage !== image) return;
    finest = Math.max(finest, tile.level);
    if (tile.level === finest || !tile.exists) return;
    tile.exists = false;
    held.add(tile);
  };
  viewer.addHandler("update-tile", hold);
  return () => {
    viewer.removeHandler("update-tile", hold);
    for (const tile of held) tile.exists = true;
    held.clear();
  };
}

export class Layer {
  #viewer;
  #isBase;
  #coarseToo;
  #image = null;
  #opacity = 1;
  #wanted = null;
  #queue = Promise.resolve();
  #abandon = () => {};

  /** With `coarseToo`, a picture comes with its smaller levels, which stand in while panning. */
  constructor(viewer, { isBase = true, coarseToo = false } = {}) {
    this.#coarseToo = coarseToo;
    this.#viewer = viewer;
    this.#isBase = isBase;
  }

  set opacity(value) {
    this.#opacity = value;
    this.#image?.setOpacity(value);
  }

  /** Null shows nothing. Resolves to false if a later call took this one's turn. */
  show(tileSource) {
    const wanted = (this.#wanted = { tileSource });
    if (!tileSource) this.#abandon();
    this.#queue = this.#queue.then(async () => {
      if (wanted !== this.#wanted) return false;
      const image = tileSource && (await this.#load(tileSource));
      if (this.#image) this.#viewer.world.removeItem(this.#image);
      this.#image = image;
      this.opacity = this.#opacity;
      await new Promise(requestAnimationFrame);
      return true;
    });
    return this.#queue;
  }

  #load(tileSource) {
    return new Promise((resolve) => {
      const seen = this.#isBase && !this.#image;
      this.#viewer.addTiledImage({
        tileSource,
        index: this.#isBase ? 0 : undefined,
        opacity: seen ? 1 : 0,
        preload: true,
        error: () => resolve(null),
        success: ({ item }) => {
          const release = this.#coarseToo ? () => {} : holdCoarseLevels(this.#viewer, item);
          const finish = () => {
            release();
            resolve(item);
          };
          this.#abandon = finish;
          item.whenFullyLoaded(finish);
        },
      });
    });
  }
}
