-- Stands in for the parts of Lightroom's SDK that the plug-in uses, and exports some photos.
-- Arguments: the plug-in, a scratch folder, "raw" or "edits", "retouch" or "-", and the photos.

local plugin, scratch, source, retouch = unpack(arg)
package.path = plugin .. "/?.lua"

local tasks, is_writable, is_rendering = {}, false, false
local function say(...)
  print(table.concat({ ... }, "\t"))
end
local function exists(path)
  return os.rename(path, path) and "file"
end

local catalog = {}
function catalog:withWriteAccessDo(_, action)
  is_writable = true
  action()
  is_writable = false
end
function catalog:addPhoto(path, beside, position)
  assert(is_writable and exists(path))
  say("added", path, beside.path, position)
end

local scope = { setPortionComplete = function() end, done = function() end }
function scope:isCanceled()
  return false
end
function scope:setCaption(caption)
  say("progress", caption)
end

local modules = {
  LrApplication = { activeCatalog = function() return catalog end },
  LrDialogs = { message = function(_, text, style) say(style, (text:gsub("\n", " "))) end },
  LrFileUtils = {
    exists = exists,
    delete = os.remove,
    move = os.rename,
    createDirectory = function(path) os.execute("mkdir '" .. path:gsub("'", "'\\''") .. "'") end,
  },
  LrPathUtils = {
    getStandardFilePath = function() return scratch end,
    leafName = function(path) return path:match("[^/]*$") end,
  },
  LrProgressScope = function() return scope end,
  LrTasks = {
    execute = os.execute,
    sleep = coroutine.yield,
    startAsyncTask = function(task) tasks[#tasks + 1] = coroutine.create(task) end,
  },
  LrView = { bind = function(binding) return binding.key end },
}
function import(name)
  return assert(modules[name], name)
end

local renditions = {}
for index = 5, #arg do
  local photo = { path = arg[index], getRawMetadata = function(self, key) return self[key] end }
  renditions[#renditions + 1] = {
    photo = photo,
    skipRender = function() assert(not is_rendering) end,
    waitForRender = function() return true, scratch .. "/" .. (index - 5) .. ".tif" end,
  }
end
local export = {
  propertyTable = { source = source, retouch = retouch == "retouch" },
  exportSession = { renditions = function() return ipairs(renditions) end },
  configureProgress = function() return scope end,
}
function export:renditions()
  is_rendering = true
  return ipairs(renditions)
end

local provider = dofile(plugin .. "/" .. dofile(plugin .. "/Info.lua").LrExportServiceProvider.file)
local function view(_, settings)
  return settings
end
provider.sectionsForTopOfDialog({ popup_menu = view, checkbox = view }, export.propertyTable)
provider.updateExportSettings({})
modules.LrTasks.startAsyncTask(function() provider.processRenderedPhotos({}, export) end)
while #tasks > 0 do
  local task = table.remove(tasks, 1)
  assert(coroutine.resume(task))
  if coroutine.status(task) ~= "dead" then
    tasks[#tasks + 1] = task
  end
end
