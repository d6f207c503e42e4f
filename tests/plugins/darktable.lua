-- Run within darktable: selects the photos that a file lists, and presses the panel's button.

local dt = require("darktable")

local function press(images, source)
  local count = #dt.database
  dt.gui.selection(images)
  PANEL[1].selected = source
  PANEL[2].clicked_callback(PANEL[2])
  repeat
    dt.control.sleep(200)
  until #dt.database > count and images[#images].group_leader.id > count
  dt.control.sleep(200)
  local leader = images[1].group_leader
  print("grouped", leader.filename, #leader:get_group_members())
end

local images = {}
for path in io.lines(os.getenv("FRAMES")) do
  images[#images + 1] = dt.database.import(path)
end
print(pcall(function()
  press(images, 1)
  press(images, 2)
end))
io.stdout:flush()
os.exit(0)
