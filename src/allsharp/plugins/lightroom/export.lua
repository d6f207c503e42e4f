-- "Focus stack (allsharp)" in Lightroom Classic's Export dialog.

local LrApplication = import("LrApplication")
local LrDialogs = import("LrDialogs")
local LrFileUtils = import("LrFileUtils")
local LrPathUtils = import("LrPathUtils")
local LrProgressScope = import("LrProgressScope")
local LrTasks = import("LrTasks")
local LrView = import("LrView")

local stacking = require("stacking")

local host = {
  command = require("command"),
  windows = WIN_ENV,
  scratch = LrPathUtils.getStandardFilePath("temp"),
  execute = LrTasks.execute,
  spawn = LrTasks.startAsyncTask,
  sleep = LrTasks.sleep,
  exists = LrFileUtils.exists,
  remove = LrFileUtils.delete,
}

local provider = {
  -- Without a location, Lightroom renders into a temporary folder, and clears it afterwards.
  hideSections = {
    "exportLocation", "fileNaming", "video", "fileSettings", "imageSettings", "outputSharpening",
    "watermarking",
  },
  allowFileFormats = { "TIFF" },
  canExportVideo = false,
  exportPresetFields = {
    { key = "source", default = "raw" },
    { key = "retouch", default = false },
  },
}

function provider.sectionsForTopOfDialog(views, properties)
  local function bound(key)
    return LrView.bind({ key = key, bind_to_object = properties })
  end
  return {
    {
      title = "Focus stack",
      views:popup_menu({
        value = bound("source"),
        items = {
          { title = "RAW files, to DNG", value = "raw" },
          { title = "Edited frames, to TIFF", value = "edits" },
        },
      }),
      views:checkbox({ title = "Then retouch in the browser", value = bound("retouch") }),
    },
  }
end

function provider.updateExportSettings(settings)
  settings.LR_format = "TIFF"
  settings.LR_export_bitDepth = 16
  settings.LR_export_colorSpace = "ProPhotoRGB"
  settings.LR_tiff_compressionMethod = "compressionMethod_None"
  settings.LR_size_doConstrain = false
  settings.LR_outputSharpeningOn = false
  settings.LR_useWatermark = false
end

-- The photos and the files to stack; or nothing, and what went wrong unless it was cancelled.
local function gather(export, with_edits)
  if not with_edits then -- this is allowed only before rendering starts
    for _, rendition in export.exportSession:renditions() do
      rendition:skipRender()
    end
  end
  local progress = export:configureProgress({ title = "Focus stack: gathering the frames" })
  local photos, originals, frames, problem = {}, {}, {}, nil
  for _, rendition in export:renditions({ stopIfCanceled = true }) do
    local index = #photos + 1
    photos[index], originals[index] = rendition.photo, rendition.photo:getRawMetadata("path")
    if with_edits then
      local is_rendered, outcome = rendition:waitForRender()
      frames[index] = outcome
      problem = problem or not is_rendered and originals[index] .. ": " .. tostring(outcome)
    end
  end
  if progress:isCanceled() then
    return
  end
  problem = stacking.fault(host, originals) or problem
  if problem then
    return nil, nil, problem
  end
  return photos, with_edits and frames or originals
end

-- Saved strokes need the frames again, so they move out of the temporary folder.
local function kept(frames, first)
  local folder, paths = stacking.free_name(host, first, "-frames"), {}
  LrFileUtils.createDirectory(folder)
  for index, path in ipairs(frames) do
    paths[index] = stacking.join(host, folder, LrPathUtils.leafName(path))
    LrFileUtils.move(path, paths[index])
  end
  return paths
end

local function complain(line)
  LrDialogs.message("allsharp could not go on", line, "critical")
end

function provider.processRenderedPhotos(context, export)
  local with_edits = export.propertyTable.source == "edits"
  local photos, frames, problem = gather(export, with_edits)
  if not photos then
    return problem and complain(problem)
  end
  local first = photos[1]:getRawMetadata("path")
  local output = stacking.free_name(host, first, with_edits and ".tif" or ".dng")
  local progress = LrProgressScope({ title = "Focus stack", functionContext = context })
  local succeeded, lines = stacking.stack(host, frames, output, function(stage, share)
    progress:setCaption(stage)
    progress:setPortionComplete(share, 1)
  end)
  progress:done()
  if not succeeded then
    return complain(lines[1])
  end
  local catalog = LrApplication.activeCatalog()
  catalog:withWriteAccessDo("Import focus stack", function()
    catalog:addPhoto(output, photos[1], "above")
  end, { timeout = 60 })
  if export.propertyTable.retouch then
    frames = with_edits and kept(frames, first) or frames
    LrTasks.startAsyncTask(function()
      local opened, said = stacking.retouch(host, frames, stacking.folder_of(first))
      return opened or complain(said[1])
    end)
  else
    LrDialogs.message("The focus stack is done", table.concat(lines, "\n"), "info")
  end
end

return provider
