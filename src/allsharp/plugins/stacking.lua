-- What both editors do alike: choose names, run allsharp and follow it. For Lua 5.1 to 5.4.
--
-- The editor supplies a `host`:
--   command     the words that start allsharp
--   windows     whether the shell is that of Windows
--   scratch     a folder for temporary files
--   execute     runs a shell line and gives its status, holding up only the calling task
--   spawn       starts a function as another task
--   sleep       waits for some seconds
--   exists      tells whether a path is taken
--   remove      deletes a file
--
-- No photograph's name reaches a shell: arguments and frames go to allsharp in files.

local stacking = {}

local POLL_SECONDS = 0.2
local names_given = 0

local function quoted(host, word)
  if host.windows then
    -- cmd expands %NAME% even within quotes, and no name on Windows can hold a quote.
    return '"' .. word:gsub("%%", '"^%%"') .. '"'
  end
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

function stacking.shell_line(host, arguments_file, log)
  local words = {}
  for index, word in ipairs(host.command) do
    words[index] = quoted(host, word)
  end
  words[#words + 1] = quoted(host, "@" .. arguments_file)
  local line = table.concat(words, " ") .. " > " .. quoted(host, log) .. " 2>&1"
  -- cmd drops the first and the last quote of a line.
  return host.windows and '"' .. line .. '"' or line
end

local function write_lines(path, lines)
  local file, problem = io.open(path, "wb")
  if not file then
    return problem
  end
  file:write(table.concat(lines, "\n"), "\n")
  file:close()
end

local function read_lines(path)
  local lines, file = {}, io.open(path, "rb")
  if file then
    for line in file:read("*a"):gmatch("([^\r\n]+)\r?\n") do
      lines[#lines + 1] = line
    end
    file:close()
  end
  return lines
end

local function step_in(line)
  local stage, done, total = line:match('^{"stage": "(.-)", "done": (%d+), "total": (%d+)}$')
  return stage, stage and tonumber(done) / math.max(tonumber(total), 1)
end

local function show_last_step(log, show)
  local lines = read_lines(log)
  for index = #lines, 1, -1 do
    local stage, share = step_in(lines[index])
    if stage then
      return show(stage, share)
    end
  end
end

function stacking.join(host, folder, name)
  return folder .. (host.windows and "\\" or "/") .. name
end

-- A path in the scratch folder that no other job has, to which endings can be added.
function stacking.scratch_name(host)
  names_given = names_given + 1
  local name = { "allsharp", os.time(), tostring(stacking):match("(%x+)$"), names_given }
  return stacking.join(host, host.scratch, table.concat(name, "-"))
end

-- Gives whether it succeeded, and what it said other than progress.
local function run(host, arguments, frames, show)
  for _, path in ipairs(frames) do
    if path:find("[\r\n]") then
      return false, { path:gsub("[\r\n]", " ") .. ": has a line break in its name; rename it" }
    end
  end
  local name = stacking.scratch_name(host)
  local list, arguments_file, log = name .. ".frames", name .. ".arguments", name .. ".log"
  arguments[#arguments + 1] = "--files-from"
  arguments[#arguments + 1] = list
  local problem = write_lines(list, frames) or write_lines(arguments_file, arguments)
  if problem then
    return false, { problem }
  end
  local status
  host.spawn(function()
    status = host.execute(stacking.shell_line(host, arguments_file, log)) or -1
  end)
  repeat
    host.sleep(POLL_SECONDS)
    show_last_step(log, show)
  until status
  local said = {}
  for _, line in ipairs(read_lines(log)) do
    if not step_in(line) then
      said[#said + 1] = line
    end
  end
  for _, path in ipairs({ list, arguments_file, log }) do
    host.remove(path)
  end
  if status ~= 0 then
    local last = said[#said] or "allsharp did not start; run allsharp plugin install again"
    return false, { (last:gsub("^[Ee]rror: ", "")) }
  end
  return true, said
end

function stacking.folder_of(path)
  return path:match("^(.*)[/\\]")
end

-- A path beside the first frame that is free with the ending, such as IMG_1-stack-2.dng.
function stacking.free_name(host, first, ending)
  local stem, number = first:gsub("%.[^./\\]*$", "") .. "-stack", 1
  local path = stem .. ending
  while host.exists(path) do
    number = number + 1
    path = stem .. "-" .. number .. ending
  end
  return path
end

-- What is wrong with a selection of photographs, if anything.
function stacking.fault(host, paths)
  if #paths < 2 then
    return "select at least two frames of a stack"
  end
  for _, path in ipairs(paths) do
    if not host.exists(path) then
      return path .. ": is missing; connect its drive, or leave it out"
    end
  end
end

-- `show` is given the stage and the share of it that is done.
-- Gives whether it succeeded, and lines for the user: the notices and the verdict, or the error.
function stacking.stack(host, frames, output, show)
  return run(host, { "stack", "--progress", "json", "-o", output }, frames, show)
end

-- Opens the viewer, which saves into `folder`, and returns when its page has been closed.
function stacking.retouch(host, frames, folder)
  return run(host, { "plugin", "view", "-o", folder }, frames, function() end)
end

return stacking
