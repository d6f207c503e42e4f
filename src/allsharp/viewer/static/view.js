// Zoom and position. The source has a viewer of its own, which follows the result's.

import { $, element } from "./dom.js";
import { state, watch } from "./store.js";

const MARGIN = 16;
const MOST_ZOOM = 16;
const PIXELS_SHOW_FROM = 3;

const create = (id, options) =>
  OpenSeadragon({
    id,
    drawer: "canvas",
    showNavigationControl: false,
    keyboardNavEnabled: false,
    preserveViewport: true,
    immediateRender: true,
    maxTilesPerFrame: 24,
    maxImageCacheCount: 300,
    timeout: 120_000,
    viewportMargins: { top: MARGIN, right: MARGIN, bottom: MARGIN, left: MARGIN },
    ...options,
  });

export const viewer = create("result", {
  animationTime: 0.35,
  zoomPerScroll: 1.3,
  minZoomImageRatio: 0.6,
  maxZoomPixelRatio: MOST_ZOOM,
  gestureSettingsMouse: { clickToZoom: false },
  gestureSettingsTouch: { flickEnabled: false, dblClickToZoom: false },
  gestureSettingsPen: { clickToZoom: false },
});
export const sourceViewer = create("source", { mouseNavEnabled: false, tabIndex: -1 });
const { viewport } = viewer;

/** From a place on the stage, in CSS pixels, to the picture's pixels. */
export function toPicture(x, y) {
  const point = viewport.pointFromPixel(new OpenSeadragon.Point(x, y), true);
  return [point.x * state.result.width, point.y * state.result.width];
}

export function toStage(x, y) {
  const point = new OpenSeadragon.Point(x, y).divide(state.result.width);
  const place = viewport.pixelFromPoint(point, true);
  return [place.x, place.y];
}

export function placeOf(event) {
  const { left, top } = viewer.element.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** The screen's own pixels for each of the picture's. */
export const magnification = () => (toStage(1, 0)[0] - toStage(0, 0)[0]) * devicePixelRatio;

const rectangle = ({ left, top, width, height }) =>
  new OpenSeadragon.Rect(left, top, width, height).times(1 / state.result.width);

let fitted = false; // and so to be fitted again when the stage changes size

export function fit(immediately = false) {
  fitted = true;
  viewport.fitBounds(rectangle({ ...state.result, left: 0, top: 0 }), immediately);
}

export function zoomBy(factor) {
  fitted = false;
  viewport.zoomBy(factor).applyConstraints();
}

/** At a whole magnification, pixels that straddle the screen's own would be blurred. */
function snapToPixels() {
  if (!state.result || Math.abs(magnification() - Math.round(magnification())) > 1e-6) return;
  const off = toStage(0, 0).map((place) => place - Math.round(place * devicePixelRatio) / devicePixelRatio);
  if (Math.hypot(...off) > 1e-6) viewport.panBy(viewport.deltaPointsFromPixels(new OpenSeadragon.Point(...off), true), true);
}

export function actualPixels() {
  fitted = false;
  viewport.panTo(viewport.getCenter(), true).zoomTo(viewport.getZoom(true) / magnification(), null, true);
  snapToPixels();
}

export function clearOutline() {
  for (const each of [viewer, sourceViewer]) each.clearOverlays();
}

export function goTo(region) {
  const box = rectangle(region);
  const room = Math.max(0.15 * Math.max(box.width, box.height), 60 / state.result.width);
  fitted = false;
  viewport.fitBounds(new OpenSeadragon.Rect(box.x - room, box.y - room, box.width + 2 * room, box.height + 2 * room));
  clearOutline();
  for (const each of [viewer, sourceViewer]) each.addOverlay(element("div", { className: "region" }), box);
}

function keepTogether() {
  const [zoom, centre] = [viewport.getZoom(true), viewport.getCenter(true)];
  const other = sourceViewer.viewport;
  if (Math.abs(other.getZoom(true) / zoom - 1) > 1e-9 || other.getCenter(true).distanceTo(centre) > 1e-9) {
    other.zoomTo(zoom, null, true).panTo(centre, true);
  }
}

let smooth = true;

function showZoom() {
  if (!state.result) return;
  $("#zoom-level").value = `${Math.round(magnification() * 100)}%`;
  if (smooth === magnification() < PIXELS_SHOW_FROM) return;
  smooth = !smooth;
  for (const each of [viewer, sourceViewer]) each.drawer.setImageSmoothingEnabled(smooth);
}

for (const each of [viewer, sourceViewer]) each.addHandler("viewport-change", keepTogether);
sourceViewer.world.addHandler("add-item", keepTogether);
viewer.addHandler("update-viewport", showZoom);
viewer.addHandler("animation-finish", snapToPixels);
for (const name of ["canvas-drag", "canvas-scroll", "canvas-pinch"]) {
  viewer.addHandler(name, ({ preventDefaultAction }) => (fitted &&= Boolean(preventDefaultAction)));
}
// OpenSeadragon sets a zoom of its own after this event.
viewer.addHandler("after-resize", () => queueMicrotask(() => state.result && fitted && fit(true)));
$("#zoom-fit").onclick = () => fit();
$("#zoom-actual").onclick = actualPixels;

// Stacking again keeps the place, so that the two results can be compared.
watch(
  ({ stack, result }) => [result && stack.name],
  (name) => name && fit(true),
);
watch(({ result }) => [result?.name], clearOutline);
