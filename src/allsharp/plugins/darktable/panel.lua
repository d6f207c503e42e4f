-- The "focus stack" panel of darktable's lighttable.

local dt = require("darktable")

local here = dt.configuration.config_dir .. "/allsharp/"
local stacking = dofile(here .. "stacking.lua")

local host = {
  command = dofile(here .. "command.lua"),
  windows = dt.configuration.running_os == "windows",
  scratch = dt.configuration.tmp_dir,
  execute = dt.control.execute,
  spawn = dt.control.dispatch,
  remove = os.remove,
}

function host.sleep(seconds)
  dt.control.sleep(math.floor(seconds * 1000))
end

function host.exists(path)
  local file = io.open(path, "rb")
  return file and file:close()
end

local function tell(lines)
  local text = table.concat(lines, "\n")
  dt.print_log("allsharp: " .. text)
  dt.print(text)
end

local function path_of(image)
  return stacking.join(host, image.path, image.filename)
end

local function originals(images)
  local paths = {}
  for index, image in ipairs(images) do
    paths[index] = path_of(image)
  end
  return paths
end

-- 16-bit TIFFs with the user's edits, whose names begin with `prefix`.
local function exported(images, prefix, job)
  local format, paths = dt.new_format("tiff"), {}
  format.bpp, format.max_width, format.max_height = 16, 0, 0
  for index, image in ipairs(images) do
    paths[index] = string.format("%s-%04d-%s.tif", prefix, index, image.filename)
    format:write_image(image, paths[index], false)
    job.percent = index / (#images + 1)
  end
  return paths
end

local function import(path, images)
  local result = dt.database.import(path)
  for _, image in ipairs(images) do
    image:group_with(result)
  end
  result:make_group_leader()
  dt.gui.selection({ result })
end

local function stack(images, with_edits)
  local output = stacking.free_name(host, path_of(images[1]), with_edits and ".tif" or ".dng")
  local stage, job = "exporting", dt.gui.create_job("focus stack", true)
  local frames = originals(images)
  if with_edits then
    frames = exported(images, stacking.scratch_name(host), job)
  end
  local succeeded, lines = stacking.stack(host, frames, output, function(now, share)
    if now ~= stage then -- a job cannot be renamed
      job.valid = false
      stage, job = now, dt.gui.create_job("focus stack: " .. now, true)
    end
    job.percent = share
  end)
  job.valid = false
  for _, path in ipairs(with_edits and frames or {}) do
    host.remove(path)
  end
  if succeeded then
    import(output, images)
  end
  tell(lines)
end

local function retouch(images, with_edits)
  local frames = originals(images)
  if with_edits then -- they stay, since the saved strokes need them again
    local job = dt.gui.create_job("focus stack", true)
    local prefix = stacking.join(host, images[1].path, os.date("frames-%Y%m%d-%H%M%S"))
    frames = exported(images, prefix, job)
    job.valid = false
  end
  tell({ "opening the viewer in your browser" })
  local succeeded, lines = stacking.retouch(host, frames, images[1].path)
  if not succeeded then
    tell(lines)
  end
end

local source = dt.new_widget("combobox")({
  label = "from",
  tooltip = "a DNG leaves white balance and highlights open; a TIFF has each frame's edits",
  "RAW files, to DNG",
  "edited frames, to TIFF",
})
source.selected = 1

local function button(label, tooltip, action)
  local function clicked()
    local images = dt.gui.selection()
    local fault = stacking.fault(host, originals(images))
    if fault then
      return tell({ fault })
    end
    dt.control.dispatch(action, images, source.selected == 2)
  end
  dt.register_event("allsharp " .. label, "shortcut", clicked, "focus stack: " .. label)
  return dt.new_widget("button")({ label = label, tooltip = tooltip, clicked_callback = clicked })
end

local panel = dt.new_widget("box")({
  orientation = "vertical",
  source,
  button("stack", "fuse the selected frames, and group the result with them", stack),
  button("retouch", "stack the selected frames in the browser, to paint on the result", retouch),
})

local function add_panel()
  local place = { [dt.gui.views.lighttable] = { "DT_UI_CONTAINER_PANEL_RIGHT_CENTER", 100 } }
  dt.register_lib("allsharp", "focus stack", true, false, place, panel)
end

-- A panel can be added only while its view is shown.
if dt.gui.current_view().id == "lighttable" then
  add_panel()
else
  local is_added = false
  dt.register_event("allsharp", "view-changed", function(_, _, view)
    if view.id == "lighttable" and not is_added then
      is_added = true
      add_panel()
    end
  end)
end

return panel
