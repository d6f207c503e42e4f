// The result draped over its depth map, to be turned in 3D.

import { request } from "./api.js";
import { $, clamp } from "./dom.js";
import { complain } from "./message.js";
import { state, update, watch } from "./store.js";

const TEXTURE_SIDE = 2048;
const VERTICES = `#version 300 es
  in vec3 node; // across, down and deep, each from 0 to 1
  uniform vec3 size;
  uniform vec2 turn, zoom;
  out vec2 place;
  mat2 rotation(float angle) { return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)); }
  void main() {
    place = node.xy;
    vec3 point = (node - 0.5) * size * vec3(1, -1, 1);
    point.xz = rotation(turn.x) * point.xz;
    point.yz = rotation(turn.y) * point.yz;
    gl_Position = vec4(point.xy * zoom, point.z * 0.5, 1.0 + point.z * 0.4);
  }`;
const FRAGMENTS = `#version 300 es
  precision highp float;
  in vec2 place;
  uniform sampler2D picture;
  out vec4 colour;
  void main() { colour = texture(picture, place); }`;

const canvas = $("#relief canvas");
const pose = { yaw: -0.3, pitch: 0.55, zoom: 1.55 };
let gl, program, model;

function start() {
  gl = canvas.getContext("webgl2");
  if (!gl) throw new Error("This browser has no WebGL, which the relief needs.");
  program = gl.createProgram();
  for (const [kind, text] of [[gl.VERTEX_SHADER, VERTICES], [gl.FRAGMENT_SHADER, FRAGMENTS]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, text);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  for (const target of [gl.ARRAY_BUFFER, gl.ELEMENT_ARRAY_BUFFER]) gl.bindBuffer(target, gl.createBuffer());
  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
  for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
  gl.enableVertexAttribArray(gl.getAttribLocation(program, "node"));
  gl.vertexAttribPointer(gl.getAttribLocation(program, "node"), 3, gl.FLOAT, false, 0, 0);
}

/** One level of the result's tiles, put together. */
async function texture({ name, width, height, tile, overlap, levels }) {
  const level = Math.min(Math.log2(TEXTURE_SIDE / tile), levels - 1);
  const whole = new OffscreenCanvas(...[width, height].map((side) => Math.ceil(side / 2 ** (levels - 1 - level))));
  const steps = (side) => [...Array(Math.ceil(side / tile)).keys()];
  const paste = async (column, row) => {
    const image = Object.assign(new Image(), { src: `results/${name}/tiles/result/${level}/${column}/${row}?${Date.now()}` });
    await image.decode();
    whole.getContext("2d").drawImage(image, ...[column, row].map((n) => Math.max(n * tile - overlap, 0)));
  };
  await Promise.all(steps(whole.height).flatMap((row) => steps(whole.width).map((column) => paste(column, row))));
  return whole;
}

async function load(result) {
  if (!gl) start();
  const [{ rows, columns, depths }, picture] = await Promise.all([request(`results/${result.name}/relief`), texture(result)]);
  if (result.name !== state.result?.name) return;
  const nodes = depths.flatMap((depth, n) => [(n % columns) / (columns - 1), Math.floor(n / columns) / (rows - 1), depth]);
  const corners = depths.flatMap((_, n) =>
    n < columns || n % columns === 0 ? [] : [n, n - 1, n - columns, n - 1, n - columns, n - columns - 1],
  );
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(nodes), gl.STATIC_DRAW);
  gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint16Array(corners), gl.STATIC_DRAW);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
  gl.generateMipmap(gl.TEXTURE_2D);
  const longest = Math.max(result.width, result.height);
  model = { name: result.name, count: corners.length, width: result.width / longest, height: result.height / longest };
  draw();
  $("#stage").dataset.relief = result.name;
}

function draw() {
  const isCurrent = Boolean(model) && model.name === state.result?.name;
  canvas.hidden = !isCurrent;
  if (!isCurrent || !state.relief) return;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pixels = pose.zoom * Math.min(width / model.width, height / model.height);
  const uniform = (name) => gl.getUniformLocation(program, name);
  gl.viewport(0, 0, width, height);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  gl.uniform3f(uniform("size"), model.width, model.height, $("#relief-height").value / 100);
  gl.uniform2f(uniform("turn"), pose.yaw, pose.pitch);
  gl.uniform2f(uniform("zoom"), pixels / width, pixels / height);
  gl.drawElements(gl.TRIANGLES, model.count, gl.UNSIGNED_SHORT, 0);
}

canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = (event) => {
  if (!canvas.hasPointerCapture(event.pointerId)) return;
  pose.yaw = clamp(pose.yaw + event.movementX / 250, -1.4, 1.4);
  pose.pitch = clamp(pose.pitch - event.movementY / 250, -1.4, 1.4);
  draw();
};
canvas.onwheel = (event) => {
  event.preventDefault();
  pose.zoom = clamp(pose.zoom * 1.15 ** -Math.sign(event.deltaY), 0.6, 10);
  draw();
};
$("#relief-height").oninput = draw;
addEventListener("resize", draw);

watch(
  ({ relief, result, stack }) => [relief && result?.name, stack?.strokes.length, result?.look.name],
  (name) => {
    $("#relief").hidden = !name;
    draw();
    if (!name) return;
    load(state.result).catch((error) => {
      if (name !== state.result?.name) return;
      update({ relief: false });
      complain(error);
    });
  },
);
